"""Faults of a picture that are measured from its pixels, because the trunk overlooks them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.field import Field

SMALLEST_FIELD = 200
LEAST_ROUNDNESS = 0.55
"""A field clipped at top and bottom has about 0.73; two eyes side by side have 0.5."""
LEAST_COLOUR = 1.2
"""In grey levels. About one real retina in 3,000 has less; the median has 5."""


@dataclass(frozen=True)
class Flaws:
    blank: bool = False
    """Nothing is lit, or all of it is one flat colour."""
    monochrome: bool = False
    """Greyscale, or green as in a red-free picture."""
    tinted: bool = False
    """Its colour follows from its brightness: a tinted greyscale picture, or a view that is all haze."""
    tiny: bool = False
    misshapen: bool = False
    """Not one round field: several eyes, half of one, or a strip."""


def find_flaws(field: Field, pixels_across: int) -> Flaws:
    blank = len(field.colour) == 0 or bool(np.ptp(field.colour, axis=0).max() <= 2)
    monochrome = not blank and _is_monochrome(field.colour)
    return Flaws(
        blank=blank,
        monochrome=monochrome,
        tinted=not (blank or monochrome) and _own_colour(field.colour) < LEAST_COLOUR,
        tiny=pixels_across < SMALLEST_FIELD,
        misshapen=not blank and field.roundness < LEAST_ROUNDNESS,
    )


def _is_monochrome(colour: NDArray[np.uint8]) -> bool:
    red, green, blue = colour.astype(np.int16).T
    grey = np.percentile(np.maximum(np.abs(red - green), np.abs(blue - green)), 99) <= 2
    return bool(grey or red.mean() < 0.3 * green.mean())


def _own_colour(colour: NDArray[np.uint8]) -> float:
    """How far the pixels' colours lie from the mean colour of pixels that are equally bright."""
    brightness = colour.sum(axis=1, dtype=np.intp)
    counts = np.bincount(brightness)[brightness]
    rest = [channel - np.bincount(brightness, channel)[brightness] / counts for channel in colour.T]
    return float(np.sqrt(np.mean(np.square(rest))))
