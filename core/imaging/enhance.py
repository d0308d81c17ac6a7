"""Show a photograph in colour, red-free or with enhanced contrast. No model sees these views."""

from enum import StrEnum

import cv2
import numpy as np

from posterior_pole.imaging.field import BLACK
from posterior_pole.imaging.io.reader import Source, read
from posterior_pole.imaging.pixels import Pixels


class View(StrEnum):
    COLOUR = "colour"
    RED_FREE = "red-free"
    ENHANCED = "enhanced"


def viewed(source: Source, view: View = View.COLOUR, side: int | None = None) -> Pixels:
    """Return a view of a photograph, at full size or shrunk to fit a square of `side` pixels."""
    pixels = read(source, at_least=side and side // 2).pixels
    if side and (scale := side / max(pixels.shape[:2])) < 1:
        size = [max(1, round(length * scale)) for length in pixels.shape[1::-1]]
        pixels = np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    if view is View.COLOUR:
        return pixels
    if view is View.RED_FREE:
        green = pixels[..., 1]
        gain = 235 / max(float(np.percentile(green[::4, ::4], 99.8)), 60)  # Green alone is dark.
        return np.asarray(cv2.cvtColor(cv2.convertScaleAbs(green, alpha=max(gain, 1)), cv2.COLOR_GRAY2RGB))
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(clipLimit=3, tileGridSize=(8, 8)).apply(lab[..., 0])
    lit = cv2.inRange(pixels, (0, 0, 0), (BLACK,) * 3) == 0
    return np.asarray(cv2.copyTo(cv2.cvtColor(lab, cv2.COLOR_LAB2RGB), lit.view(np.uint8)))
