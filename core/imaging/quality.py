"""Faults of a picture that are measured from its pixels, because the trunk overlooks them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.field import Field
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.imaging.sharpness import distinct_pixels_across, sharpness

SMALLEST_FIELD = 200
SMALLEST_CLEARED = 270
"""At 256 px, JPEG's usual quality doubles the share of referable eyes on `val` that look healthy."""
LEAST_SHARPNESS = 0.39
"""Seven healthy eyes in a thousand on `val` have less, and nearly all that are enlarged from 128 px."""
LEAST_ROUNDNESS = 0.575
"""A clipped field has about 0.73, and 0.6 at 16:10; two such that overlap by a third have 0.56."""
DEEPEST_WAIST = 0.18
"""Two eyes that overlap by a third have 0.2 or more, and so has one field in a thousand on `val`."""
DEEPEST_PINCH = 0.015
"""One field in 5,000 of `train` and `val` has more."""
LARGEST_INSET = 0.03
LEAST_COLOUR = 1.2
"""In grey levels, and less in a dark picture. The median retina has 5."""


@dataclass(frozen=True)
class Flaws:
    blank: bool = False
    """Nothing is lit, or all of it is one flat colour."""
    monochrome: bool = False
    """Greyscale, or green as in a red-free picture."""
    tinted: bool = False
    """Its colour follows from its brightness: a tinted greyscale picture, or a view that is all haze."""
    tiny: bool = False
    coarse: bool = False
    """Large and sharp enough to show disease, but not to rule it out."""
    misshapen: bool = False
    """Not one round field: several eyes, half of one, or a strip."""


def find_flaws(field: Field, crop: Pixels, framed: Pixels) -> Flaws:
    """From the retina at the file's own size, and framed but not yet compressed."""
    pixels_across = max(crop.shape[:2])
    blank = len(field.colour) == 0 or bool(np.ptp(field.colour, axis=0).max() <= 2)
    monochrome = not blank and _is_monochrome(field.colour)
    tiny = pixels_across < SMALLEST_FIELD
    return Flaws(
        blank=blank,
        monochrome=monochrome,
        tinted=not (blank or monochrome) and _is_tinted(field.colour),
        tiny=tiny,
        coarse=not tiny and (pixels_across < SMALLEST_CLEARED or (not blank and _lacks_detail(crop, framed))),
        misshapen=not blank and not _is_one_round_field(field),
    )


def _lacks_detail(crop: Pixels, framed: Pixels) -> bool:
    return distinct_pixels_across(crop) < SMALLEST_FIELD or sharpness(framed) < LEAST_SHARPNESS


def _is_one_round_field(field: Field) -> bool:
    return (
        field.roundness >= LEAST_ROUNDNESS
        and field.waist <= DEEPEST_WAIST
        and field.pinch <= DEEPEST_PINCH
        and field.inset <= LARGEST_INSET
    )


def _is_monochrome(colour: NDArray[np.uint8]) -> bool:
    red, green, blue = colour.astype(np.int16).T
    grey = np.percentile(np.maximum(np.abs(red - green), np.abs(blue - green)), 99) <= 2
    return bool(grey or red.mean() < 0.3 * green.mean())


def _is_tinted(colour: NDArray[np.uint8]) -> bool:
    """Whether the pixels' colours hardly stray from the mean colour of pixels that are equally bright."""
    brightness = colour.sum(axis=1, dtype=np.intp)
    counts = np.bincount(brightness)[brightness]
    rest = [channel - np.bincount(brightness, channel)[brightness] / counts for channel in colour.T]
    light = min(1, colour.mean(axis=0).max() / 100)
    return bool(np.sqrt(np.mean(np.square(rest))) < LEAST_COLOUR * light)
