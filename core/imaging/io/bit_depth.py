"""Scale samples of 9 to 16 bits down to 8."""

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels

WHITE_16_BIT = 2**16 - 1


def to_eight_bits(samples: NDArray[np.integer], white_level: int) -> Pixels:
    """Scale the samples so that `white_level` becomes 255."""
    unsigned = samples if samples.dtype.kind == "u" else samples.clip(0)
    return np.asarray(cv2.convertScaleAbs(np.ascontiguousarray(unsigned), alpha=255 / white_level))


def estimate_white_level(samples: NDArray[np.integer]) -> int:
    """Estimate the white level of 16-bit samples whose file does not state one.

    Cameras store 10, 12 or 14 bits in 16 without saying so. The estimate is the smallest of the usual
    depths that holds the picture, leaving out hot pixels, burned-in text and a grey surround.
    """
    samples = samples[::3, ::3]
    if (coloured := samples[..., 0] != samples[..., 2]).any():
        samples = samples[coloured]
    counts = np.bincount(samples.clip(0, WHITE_16_BIT).ravel())[:WHITE_16_BIT]
    brightest = np.searchsorted(counts.cumsum(), 0.999 * counts.sum())
    # A dark picture that was widened from 8 bits shows its depth by the gaps between its levels.
    gaps = np.diff(np.flatnonzero(counts))
    min_bits = 8 + np.log2(np.median(gaps)).round() if len(gaps) else 8
    bits = next((bits for bits in (8, 10, 12, 14) if bits >= min_bits and brightest < 2**bits), 16)
    return (1 << bits) - 1
