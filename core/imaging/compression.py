"""Compress every picture exactly once, as the training photographs were.

The trunk reads the fine grain of a camera's own file as disease, and WebP removes that grain.
A second pass, though, starts to remove small lesions, so a picture without grain is left alone.
"""

import io
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.pixels import Pixels

ROUNDING_GRAIN = 0.18
"""Rounding to eight bits leaves grain of 0.155 grey levels, so only compression gets below this."""


def has_grain(pixels: Pixels) -> bool:
    """Return whether even the smoothest twentieth of the retina holds pixel-sized detail."""
    retina = cv2.erode(lit_part(pixels).view(np.uint8), np.ones((15, 15), np.uint8))[::4, ::4] > 0
    if not retina.any():
        return False
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    second_difference = np.array([1.0, -2.0, 1.0]) / np.sqrt(6)
    grain = cv2.blur(np.abs(cv2.sepFilter2D(grey, -1, second_difference, second_difference)), (8, 8))
    return float(np.percentile(grain[::4, ::4][retina], 5)) > ROUNDING_GRAIN


def recompress(codec: Literal["WEBP", "JPEG"], pixels: Pixels, quality: int) -> Pixels:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, codec, quality=quality)
    return np.asarray(cv2.imdecode(np.frombuffer(encoded.getbuffer(), np.uint8), cv2.IMREAD_COLOR_RGB))
