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
KEY_BITS, ROUNDS = 16, 128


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


def has_copy(hashes: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Mark the hashes that are within `MOST_DIFFERENT` of any of `others`, without comparing every pair.

    Each round compares only the pairs that agree in a random few bits (Indyk and Motwani 1998). A copy at
    the very limit escapes all rounds less than once in a million times, and a closer one far less often.
    """
    found, random = np.zeros(len(hashes), bool), np.random.default_rng(0)
    own_bits, other_bits = (np.unpackbits(packed.T.copy(), axis=0) for packed in (hashes, others))
    own_words, other_words = (
        np.pad(packed, ((0, 0), (0, -BYTES % 8))).view(np.uint64) for packed in (hashes, others)
    )
    for _ in range(ROUNDS):
        chosen = random.choice(GRID**2, KEY_BITS, replace=False)
        own_keys, other_keys = _keys(own_bits[chosen]), _keys(other_bits[chosen])
        by_key, sizes = np.argsort(other_keys, stable=True), np.bincount(other_keys, minlength=2**KEY_BITS)
        ends, left = sizes.cumsum()[own_keys], sizes[own_keys]
        rows = np.flatnonzero(~found & (left > 0))
        while len(rows):
            candidates = other_words[by_key[ends[rows] - left[rows]]]
            different = np.bitwise_count(own_words[rows] ^ candidates).sum(axis=1)
            found[rows] = different <= MOST_DIFFERENT * GRID**2
            left[rows] -= 1
            rows = rows[~found[rows] & (left[rows] > 0)]
    return found


def _keys(bits: NDArray[np.uint8]) -> NDArray[np.uint16]:
    """Read each column of bits as a number."""
    return np.asarray((bits << np.arange(KEY_BITS, dtype=np.uint16)[:, None]).sum(axis=0, dtype=np.uint16))


def _signs(packed: NDArray[np.uint8]) -> NDArray[np.float32]:
    return np.asarray(np.unpackbits(packed, axis=1) * np.float32(2) - 1, np.float32)
