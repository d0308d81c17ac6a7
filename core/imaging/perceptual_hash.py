"""Recognise a photograph in a resized or recompressed copy."""

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels

THUMBNAIL_SIDE, GRID = 96, 20
BYTES = GRID**2 // 8
MOST_DIFFERENT = 0.13
"""Two hashes that differ in at most this share of their bits are of one photograph.

Camera files differ from their compressed copies in under 0.1, and different eyes of `val` in more.
"""


def perceptual_hash(framed: Pixels) -> bytes:
    """Hash the pattern of the vessels: one bit per spot says whether it is brighter than its surround."""
    thumbnail = cv2.resize(
        framed[..., 1].astype(np.float32), (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA
    )
    detail = cv2.GaussianBlur(thumbnail, (0, 0), 1.2) - cv2.GaussianBlur(thumbnail, (0, 0), 2.4)
    edge = (THUMBNAIL_SIDE - 3 * GRID) // 2
    return np.packbits(detail[edge + 1 : -edge : 3, edge + 1 : -edge : 3] > 0).tobytes()


def stack(perceptual_hashes: list[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(perceptual_hashes), np.uint8).reshape(-1, BYTES).copy()


def distances(hashes: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return, for each hash, the share of bits in which it differs from the nearest of `others`."""
    nearest = np.ones(len(hashes), np.float32)
    known = _signs(others).T
    for start in range(0, len(hashes) if len(others) else 0, 1024):
        rows = slice(start, start + 1024)
        nearest[rows] = (1 - (_signs(hashes[rows]) @ known).max(axis=1) / GRID**2) / 2
    return nearest


def _signs(packed: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.asarray(np.unpackbits(packed, axis=1) * np.float32(2) - 1, np.float32)
