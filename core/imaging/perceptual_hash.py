"""Recognise a photograph in a resized or recompressed copy."""

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels

SKETCH, GRID = 96, 20
BYTES = GRID**2 // 8
MOST_DIFFERENT = 0.13
"""Of the bits. Camera files differ from their stored copies in under 0.1, and strangers on `val` in more."""


def perceptual_hash(framed: Pixels) -> bytes:
    """Whether each spot in the middle of the retina is brighter than its surround: the vessels' pattern."""
    sketch = cv2.resize(framed[..., 1].astype(np.float32), (SKETCH, SKETCH), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(sketch, (0, 0), 1.2) - cv2.GaussianBlur(sketch, (0, 0), 2.4)
    edge = (SKETCH - 3 * GRID) // 2
    return np.packbits(detail[edge + 1 : -edge : 3, edge + 1 : -edge : 3] > 0).tobytes()


def stack(perceptual_hashes: list[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(perceptual_hashes), np.uint8).reshape(-1, BYTES).copy()


def distances(ones: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.float32]:
    """For each of `ones`, the share of bits in which it differs from the nearest of `others`."""
    nearest = np.ones(len(ones), np.float32)
    known = _signs(others).T
    for start in range(0, len(ones) if len(others) else 0, 1024):
        rows = slice(start, start + 1024)
        nearest[rows] = (1 - (_signs(ones[rows]) @ known).max(axis=1) / GRID**2) / 2
    return nearest


def _signs(packed: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.asarray(np.unpackbits(packed, axis=1) * np.float32(2) - 1, np.float32)
