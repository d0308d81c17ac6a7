"""How much of a framed picture's finest detail is left."""

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.pixels import Pixels

NOISE = 0.023
"""The fine band's mean square under noise of 0.6 grey levels, as rounding and JPEG leave."""


def sharpness(framed: Pixels) -> float:
    """Detail of a microaneurysm's size over detail of a vessel's, in green; 0 if there is none to measure.

    Only the tenth of the retina with the strongest vessels counts: elsewhere fine detail is mostly noise.
    """
    lit = lit_part(np.ascontiguousarray(framed[::2, ::2])).view(np.uint8)
    inside = cv2.erode(lit, np.ones((13, 13), np.uint8), borderValue=(0,)) > 0
    green = framed[..., 1].astype(np.float32)
    fine, broad = (band[::2, ::2][inside] for band in (_band(green, 1.5, 3), _band(green, 2, 1)))
    if not broad.any():
        return 0.0
    vessels = np.abs(broad) >= np.percentile(np.abs(broad), 90)
    detail = max(0.0, float(np.square(fine[vessels]).mean()) - NOISE)
    return float(np.sqrt(detail / np.square(broad[vessels]).mean()))


def _band(picture: NDArray[np.float32], sigma: float, order: int) -> NDArray[np.float32]:
    """It passes most at a period of about 2 pi sigma / sqrt(2 order) pixels."""
    band = cv2.GaussianBlur(picture, (0, 0), sigma)
    for _ in range(order):
        band = cv2.Laplacian(band, -1)
    return np.asarray(band)
