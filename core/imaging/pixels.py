"""The pixel type that the library passes around, and the limits on what it decodes."""

import threading
from contextlib import AbstractContextManager, nullcontext

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""RGB, `(height, width, 3)`."""

MAX_PIXELS = 80_000_000
MAX_BYTES = 500_000_000
LARGE_PIXELS, LARGE_BYTES = 25_000_000, 50_000_000
"""Larger ones take turns, so that memory does not grow with the number of cores."""
_large = threading.RLock()


class RefusalError(Exception):
    """A decoder's cause and fix, to which `read` adds the file's name."""


def require_size(size: int) -> None:
    if size == 0:
        raise RefusalError("it is empty; copy or export it again")
    if size > MAX_BYTES:
        raise RefusalError(f"it is larger than {MAX_BYTES // 10**6} MB; export it as JPEG or PNG")


def room_for_picture(width: int, height: int, frames: int) -> AbstractContextManager[object]:
    """Refuse, from the header alone, what should not be decoded. Decode the rest within this."""
    if frames != 1:
        raise RefusalError(f"it holds {frames} pictures; export one photograph per file")
    if width * height > MAX_PIXELS:
        raise too_many_pixels()
    return _large if width * height > LARGE_PIXELS else nullcontext()


def room_for_file(size: int) -> AbstractContextManager[object]:
    require_size(size)
    return _large if size > LARGE_BYTES else nullcontext()


def too_many_pixels() -> RefusalError:
    return RefusalError(f"it has more than {MAX_PIXELS // 10**6} megapixels; export it at a smaller size")


def to_eight_bits(samples: NDArray[np.integer], depth: int) -> Pixels:
    """Scale samples stored in `depth` bits to 0-255.

    Cameras store 10, 12 or 14 bits in 16 without saying so, so the smallest of the usual
    depths that holds the picture is taken as the true one. Hot pixels, text and a grey surround do not count.
    """
    if depth > 8:
        depth = _true_depth(samples[::3, ::3], depth)
    unsigned = samples if samples.dtype.kind == "u" else samples.clip(0)
    return np.asarray(cv2.convertScaleAbs(np.ascontiguousarray(unsigned), alpha=255 / (2**depth - 1)))


def _true_depth(samples: NDArray[np.integer], stored: int) -> int:
    if samples.ndim == 3 and (coloured := samples[..., 0] != samples[..., 2]).any():
        samples = samples[coloured]
    counts = np.bincount(samples.clip(0, 2**16 - 1).ravel())[: 2**stored - 1]
    brightest = np.searchsorted(counts.cumsum(), 0.999 * counts.sum())
    # A dark picture that was widened from 8 bits shows its depth by the gaps between its levels.
    gaps = np.diff(np.flatnonzero(counts))
    least = 8 + np.log2(np.median(gaps)).round() if len(gaps) else 8
    return next((bits for bits in (8, 10, 12, 14) if least <= bits < stored and brightest < 2**bits), stored)
