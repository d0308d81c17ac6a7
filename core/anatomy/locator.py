"""Turn the network's votes on a frame into the anatomy of its photograph."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from posterior_pole.anatomy.card import load_network
from posterior_pole.anatomy.landmarks import Anatomy, FieldCentre, Landmark
from posterior_pole.anatomy.network import DISC, DISCS_APART, FOVEA, LIT_FROM, SIDE, AnatomyNetwork, Votes
from posterior_pole.imaging.framing import Frame, Placement
from posterior_pole.models.shipped import SHIPPED

Points = NDArray[np.floating]
"""The last axis is `(x, y)`, from -1 to 1 across the frame."""
Mask = NDArray[np.bool_]

FOLDER = SHIPPED / "anatomy"
MADE_OUT = 0.5
"""A landmark is given only from this confidence."""
MACULA_SHOWN = 0.75
"""The macula is in view if this share of the retina within one disc diameter of the fovea is in the field."""
CENTRED_WITHIN = 1.5
"""A field is centred on the nearer landmark if that lies within this many disc diameters of its middle."""


def _sunflower(count: int) -> Points:
    """Return points that cover the unit circle evenly."""
    steps = np.arange(count) + 0.5
    turns = steps * np.pi * (3 - np.sqrt(5))
    return np.asarray(np.sqrt(steps / count)[:, None] * np.stack([np.cos(turns), np.sin(turns)], -1))


def _standard_draws(count: int) -> Points:
    """Return fixed draws from the density that falls as exp(-distance), so that answers repeat."""
    random = np.random.default_rng(0)
    distances, turns = random.gamma(2, size=count // 2), random.uniform(0, 2 * np.pi, count // 2)
    half = distances[:, None] * np.stack([np.cos(turns), np.sin(turns)], -1)
    return np.stack([half, -half], 1).reshape(count, 2)


_MACULA, _DRAWS = _sunflower(32), _standard_draws(128)


@cache
def _network(folder: Path) -> AnatomyNetwork:
    return load_network(folder).streamlined()


def locate(framed: Frame, folder: Path = FOLDER) -> Anatomy | None:
    """Return the anatomy that a frame shows, or None if it is blank. Threads may call this at once."""
    small = cv2.resize(framed.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    lit = np.maximum(np.maximum(small[..., 0], small[..., 1]), small[..., 2]) >= LIT_FROM
    if framed.flaws.blank or not lit.any():
        return None
    with torch.inference_mode():
        votes = _network(folder)(torch.from_numpy(small).permute(2, 0, 1)[None].float())
        return anatomy_from(votes, lit, framed.placement)


def anatomy_from(votes: Votes, lit: Mask, placement: Placement) -> Anatomy:
    """Summarise one picture's votes. `lit` marks the field on a square grid over the frame."""
    centres, draws = votes.centres()[0].numpy(), _draws(votes)
    diameter = float(votes.log_span.exp()) / DISCS_APART
    near = np.linalg.norm(draws - centres[:, None], axis=-1) < diameter / 2

    def landmark(kind: int) -> Landmark | None:
        confidence = float(near[kind].mean())
        if confidence < MADE_OUT or not _is_lit(centres[kind], lit):
            return None
        x, y = (centres[kind] + 1) / 2
        return Landmark(*placement.to_photograph(float(x), float(y)), confidence)

    shown = _is_lit(draws[FOVEA, :, None] + diameter * _MACULA, lit).mean(axis=-1)
    fields = _field_chances(draws, diameter)
    field = max(fields, key=fields.__getitem__)
    return Anatomy(
        disc=landmark(DISC),
        fovea=landmark(FOVEA),
        disc_diameter=placement.to_photograph(diameter / 2, 0)[0] - placement.to_photograph(0, 0)[0],
        right_eye=float(expit(float(votes.right_eye))),
        field=field,
        field_confidence=fields[field],
        macula_in_view=float(np.mean(shown >= MACULA_SHOWN)),
    )


def _draws(votes: Votes) -> Points:
    """Return `(landmarks, draws, 2)`, by systematic sampling of the votes."""
    quantiles, draws = (np.arange(len(_DRAWS)) + 0.5) / len(_DRAWS), []
    for log_weights, positions, scales in zip(
        votes.log_weights[0].numpy(), votes.positions[0].numpy(), votes.scales[0].numpy(), strict=True
    ):
        cells = np.searchsorted(np.exp(log_weights).cumsum(), quantiles)
        draws.append(positions[cells] + scales[cells, None] * _DRAWS)
    return np.stack(draws)


def _is_lit(points: Points, lit: Mask) -> Mask:
    pixels = (np.floor((points + 1) / 2 * len(lit)).astype(int) + 1).clip(0, len(lit) + 1)
    return np.asarray(np.pad(lit, 1)[pixels[..., 1], pixels[..., 0]])


def _field_chances(draws: Points, diameter: float) -> dict[FieldCentre, float]:
    from_middle = np.linalg.norm(draws, axis=-1)
    centred = from_middle.min(axis=0) <= CENTRED_WITHIN * diameter
    on_disc = from_middle[DISC] < from_middle[FOVEA]
    return {
        FieldCentre.MACULA: float(np.mean(centred & ~on_disc)),
        FieldCentre.DISC: float(np.mean(centred & on_disc)),
        FieldCentre.OTHER: float(np.mean(~centred)),
    }
