"""Paint crude haemorrhages and exudates. Many tests rest on these very pixels, so they do not change."""

from dataclasses import dataclass

import cv2
import numpy as np

from posterior_pole.imaging.pixels import Pixels

CANVAS = 700
"""Lesions are drawn on a square of this many pixels, which is then resized to the photograph."""


@dataclass(frozen=True)
class Lesion:
    """A kind of lesion, which is painted as a blurred cluster of specks."""

    tint: tuple[float, float, float]
    """The factors by which it multiplies red, green and blue."""
    specks: int
    scatter: float
    softness: float


HAEMORRHAGE = Lesion((0.8, 0.55, 0.6), specks=3, scatter=1.6, softness=1.3)
EXUDATE = Lesion((1.08, 1.55, 1.05), specks=4, scatter=4.5, softness=0.9)


def with_specks(pixels: Pixels, around: tuple[float, float], spots: int, seed: int = 0) -> Pixels:
    """Paint `spots` haemorrhages and as many exudates near a point, given as fractions of (width, height).

    A larger number of spots adds lesions, and leaves the earlier ones in place.
    """
    if not spots:
        return pixels.copy()
    painted = pixels.astype(np.float32)
    for number, kind in enumerate((HAEMORRHAGE, EXUDATE)):
        random, patch = np.random.default_rng([seed, number]), np.zeros((CANVAS, CANVAS), np.float32)
        for _ in range(spots):
            centre, strength = (around + random.normal(0, 0.06, 2)) * CANVAS, random.uniform(0.5, 1)
            for speck in centre + random.normal(0, kind.scatter, (kind.specks, 2)):
                cv2.circle(patch, speck.astype(int).tolist(), int(random.integers(1, 4)), strength, -1)
        cover = cv2.resize(cv2.GaussianBlur(patch, (0, 0), kind.softness), pixels.shape[1::-1])
        painted *= 1 + cover[..., None] * (np.array(kind.tint, np.float32) - 1)
    return np.asarray(cv2.convertScaleAbs(painted))
