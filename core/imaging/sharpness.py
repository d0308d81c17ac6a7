"""Measure how much fine detail a framed picture has."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.pixels import Pixels

NOISE = 0.06
"""Rounding and JPEG leave noise of 0.8 grey levels, which adds this to the fine band's squared quartile."""


def sharpness(framed: Pixels) -> float:
    """Return the ratio of microaneurysm-sized to vessel-sized detail in the green channel, or 0 if unlit.

    Only the fifth of the retina with the strongest vessels counts: elsewhere fine detail is mostly noise.
    Each is an upper quartile, since one sharp label or speck would carry a mean.
    """
    lit = lit_part(np.ascontiguousarray(framed[::2, ::2])).view(np.uint8)
    inside = cv2.erode(lit, np.ones((13, 13), np.uint8), borderValue=(0,)) > 0
    if not inside.any():
        return 0.0
    green = framed[..., 1].astype(np.float32)
    fine, broad = (
        np.abs(band[::2, ::2][inside]) for band in (_band_pass(green, 1.5, 3), _band_pass(green, 2, 1))
    )
    vessels = broad >= np.percentile(broad, 80)
    detail, scale = (float(np.percentile(band[vessels], 75)) for band in (fine, broad))
    return math.sqrt(max(0, detail**2 - NOISE)) / scale if scale else 0.0


def distinct_pixels_across(pixels: Pixels) -> int:
    """Count the distinct rows or columns. A picture enlarged by repeating pixels looks sharp, but has few."""

    def rows(picture: Pixels) -> int:
        sample = picture[:, :: max(1, picture.shape[1] // 16)]
        return 1 + int((sample[1:] != sample[:-1]).any(axis=(1, 2)).sum())

    return max(rows(pixels), rows(pixels.swapaxes(0, 1)))


def _band_pass(picture: NDArray[np.float32], sigma: float, order: int) -> NDArray[np.float32]:
    """Filter a picture, keeping most at a period of about 2 pi sigma / sqrt(2 order) pixels."""
    band = cv2.GaussianBlur(picture, (0, 0), sigma)
    for _ in range(order):
        band = cv2.Laplacian(band, -1)
    return np.asarray(band)
