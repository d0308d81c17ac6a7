"""Bring every picture to the one generation of compression that the trunk learnt from.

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
"""Just above the 0.155 grey levels that rounding to eight bits leaves; only a codec gets under it."""


def has_grain(pixels: Pixels) -> bool:
    """Whether even the smoothest twentieth of the retina holds pixel-sized detail."""
    retina = cv2.erode(lit_part(pixels).view(np.uint8), np.ones((15, 15), np.uint8))[::4, ::4] > 0
    if not retina.any():
        return False
    grey = cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY)
    finest = np.array([1.0, -2.0, 1.0]) / np.sqrt(6)
    grain = cv2.blur(np.abs(cv2.sepFilter2D(grey, -1, finest, finest)), (8, 8))
    return float(np.percentile(grain[::4, ::4][retina], 5)) > ROUNDING_GRAIN


def recompress(codec: Literal["WEBP", "JPEG"], pixels: Pixels, quality: int) -> Pixels:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, codec, quality=quality)
    return np.asarray(Image.open(encoded, formats=[codec]))
