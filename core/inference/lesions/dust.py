"""Keep a camera's dust out of the lesions."""

from collections.abc import Iterable

import cv2
import numpy as np

from posterior_pole.cameras.profile import Profile
from posterior_pole.cameras.sensor import scale_of, transformed
from posterior_pole.cameras.signature import sensor_of, signature_of
from posterior_pole.imaging.field import Mask
from posterior_pole.imaging.framing import Frame
from posterior_pole.inference.lesions.regions import RED, Probabilities, find_regions

MOSTLY = 0.5


def dust_mask(framed: Frame, profiles: Iterable[Profile], order: int | None = None) -> Mask:
    """Return where known specks lie in a frame. `order` is the photograph's place in its camera's history.

    Unlike painting, this takes every speck, since the network sees fainter spots than the learner does.
    """
    side, signature = len(framed.pixels), signature_of(framed)
    to_frame = np.linalg.inv(sensor_of(framed).from_frame(framed.placement, side)).astype(np.float64)
    mask = np.zeros((side, side), np.uint8)
    for profile in profiles:
        for speck in profile.specks if profile.signature.has_shape_of(signature) else ():
            if speck.was_there(order):
                x, y = transformed(np.array([[speck.x, speck.y]]), to_frame)[0]
                cv2.circle(
                    mask, (round(x), round(y)), round(speck.radius * scale_of(to_frame)), 1, cv2.FILLED
                )
    return mask.view(np.bool_)


def without_dust(probabilities: Probabilities, dust: Mask) -> Probabilities:
    """Erase the red lesions that lie mostly on dust. A larger one that runs across a speck stays whole."""
    if not dust.any():
        return probabilities
    erased = dust.copy()
    for region in find_regions(probabilities):
        if region.colour == RED:
            erased[region.rows, region.columns] = dust[region.rows, region.columns].mean() >= MOSTLY
    cleaned = probabilities.copy()
    for kind in RED:
        cleaned[kind][erased] = 0
    return cleaned
