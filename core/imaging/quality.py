"""Measure from its pixels the faults of a picture that the trunk overlooks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.field import Field
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.imaging.sharpness import distinct_pixels_across, sharpness

MIN_GRADABLE_PIXELS = 200
MIN_CLEARED_PIXELS = 270
"""At 256 px, JPEG's usual quality doubles the share of referable eyes on `val` that look healthy."""
MIN_SHARPNESS = 0.39
"""Seven healthy eyes in a thousand on `val` score less, as do nearly all that are enlarged from 128 px."""
MIN_ROUNDNESS = 0.575
"""A clipped field scores about 0.73, or 0.6 at 16:10. Two that overlap by a third score 0.56."""
MAX_WAIST = 0.18
"""Two eyes that overlap by a third have 0.2 or more, and so has one field in a thousand on `val`."""
MAX_PINCH = 0.015
"""One field in 5,000 of `train` and `val` has more."""
MAX_INSET = 0.03
MIN_COLOUR_VARIATION = 1.2
"""The limit is in grey levels, and is lowered for a dark picture. The median retina has 5."""


@dataclass(frozen=True)
class Flaws:
    blank: bool = False
    """Nothing is lit, or all of it is one flat colour."""
    monochrome: bool = False
    """It is greyscale, or green as in a red-free picture."""
    tinted: bool = False
    """Its colour follows from its brightness: a tinted greyscale picture, or a view that is all haze."""
    tiny: bool = False
    """The retina spans too few pixels to show lesions."""
    coarse: bool = False
    """It is large and sharp enough to show disease, but not to rule it out."""
    misshapen: bool = False
    """It shows several eyes, half of one or a strip, instead of one round field."""
    wide_field: bool = False


def find_flaws(field: Field, crop: Pixels, framed: Pixels) -> Flaws:
    """Check the retina both as decoded (`crop`) and as framed, before it is compressed."""
    pixels_across = max(crop.shape[:2])
    blank = len(field.colour) == 0 or bool(np.ptp(field.colour, axis=0).max() <= 2)
    monochrome = not blank and _is_monochrome(field.colour)
    tiny = pixels_across < MIN_GRADABLE_PIXELS
    return Flaws(
        blank=blank,
        monochrome=monochrome,
        tinted=not (blank or monochrome) and _is_tinted(field.colour),
        tiny=tiny,
        coarse=not tiny
        and (pixels_across < MIN_CLEARED_PIXELS or (not blank and _lacks_detail(crop, framed))),
        misshapen=not blank and not _is_one_round_field(field),
    )


def _lacks_detail(crop: Pixels, framed: Pixels) -> bool:
    return distinct_pixels_across(crop) < MIN_GRADABLE_PIXELS or sharpness(framed) < MIN_SHARPNESS


def _is_one_round_field(field: Field) -> bool:
    return (
        field.roundness >= MIN_ROUNDNESS
        and field.waist <= MAX_WAIST
        and field.pinch <= MAX_PINCH
        and field.inset <= MAX_INSET
    )


def _is_monochrome(colour: NDArray[np.uint8]) -> bool:
    red, green, blue = colour.astype(np.int16).T
    grey = np.percentile(np.maximum(np.abs(red - green), np.abs(blue - green)), 99) <= 2
    return bool(grey or red.mean() < 0.3 * green.mean())


def _is_tinted(colour: NDArray[np.uint8]) -> bool:
    """Return whether pixels of equal brightness all have nearly the same colour."""
    brightness = colour.sum(axis=1, dtype=np.intp)
    counts = np.bincount(brightness)[brightness]
    residuals = [channel - np.bincount(brightness, channel)[brightness] / counts for channel in colour.T]
    light = min(1, colour.mean(axis=0).max() / 100)
    return bool(np.sqrt(np.mean(np.square(residuals))) < MIN_COLOUR_VARIATION * light)
