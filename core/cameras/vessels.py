"""Recognise one eye in several photographs by its vessels, whatever the files are called.

A lesion falls on the same place of the sensor in two shots only if the vessels around that place line
up too, apart from a rotation about it. Dust stays while the retina behind it changes.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.cameras.sensor import Transform
from posterior_pole.cameras.spots import DARKEST
from posterior_pole.imaging.pixels import Pixels

Pattern = NDArray[np.int8]
"""This is a `(GRID, GRID)` map of the sensor: 1 where the retina is brighter than its surround, -1 where
it is darker, and 0 outside the field."""

GRID = 128
SHRINK = 4
RINGS, ANGLES = range(4, 28, 2), 64
"""The neighbourhood of a place is sampled on these circles, whose radii are in cells."""
COPY = 0.6
"""Two photographs are taken for copies if their whole patterns correlate at least this well."""
SAME_EYE = 0.33
"""Two photographs may show one eye if, at some rotation, they correlate this well around a place."""


def vessel_pattern(framed: Pixels, to_sensor: Transform) -> Pattern:
    small = cv2.resize(framed, None, fx=1 / SHRINK, fy=1 / SHRINK, interpolation=cv2.INTER_AREA)
    red, green, _ = cv2.split(small.astype(np.float32))
    lit = cv2.erode((red + green > DARKEST).view(np.uint8), np.ones((3, 3), np.uint8)).astype(np.float32)

    def mean_within(deviation: float) -> NDArray[np.float32]:
        total, weight = (cv2.GaussianBlur(plane, (0, 0), deviation) for plane in (green * lit, lit))
        return np.asarray(total / (weight + 1e-6))

    detail = (mean_within(1) - mean_within(2)) * lit
    # The shading of the field is the same in every photograph, and must not make two eyes look alike.
    detail = (detail - cv2.GaussianBlur(detail, (0, 0), 2)) * lit
    to_frame = np.array([[SHRINK, 0, (SHRINK - 1) / 2], [0, SHRINK, (SHRINK - 1) / 2], [0, 0, 1]])
    to_grid = np.diag([GRID, GRID, 1]) @ to_sensor @ to_frame
    return np.asarray(np.sign(cv2.warpAffine(detail, to_grid[:2], (GRID, GRID))), np.int8)


def without_copies(patterns: Sequence[Pattern]) -> list[int]:
    """Return the index of each photograph that is not a copy of an earlier one."""
    flat = np.array([pattern[::2, ::2].ravel() for pattern in patterns], np.float32)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6
    return _unlike(flat @ flat.T >= COPY)


def different_eyes(patterns: Sequence[Pattern], place: tuple[float, float]) -> list[int]:
    """Return the index of each photograph whose retina around a place is unlike the earlier ones'."""
    circles = np.outer(RINGS, np.exp(2j * np.pi * np.arange(ANGLES) / ANGLES)) + GRID * complex(*place)
    x, y = circles.real.astype(np.float32), circles.imag.astype(np.float32)
    rings = np.array([cv2.remap(pattern.astype(np.float32), x, y, cv2.INTER_LINEAR) for pattern in patterns])
    rings = rings / (np.linalg.norm(rings, axis=(1, 2), keepdims=True) + 1e-6)
    spectra = np.fft.rfft(rings).transpose(2, 0, 1)
    at_each_rotation = np.fft.irfft(spectra @ spectra.conj().transpose(0, 2, 1), axis=0)
    return _unlike(at_each_rotation.max(axis=0) >= SAME_EYE)


def _unlike(alike: NDArray[np.bool_]) -> list[int]:
    """Return the rows that resemble no earlier row, so that a chain of like ones counts once."""
    return [int(row) for row in np.flatnonzero(~np.tril(alike, -1).any(axis=1))]
