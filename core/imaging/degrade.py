"""Simulate the faults of an operator, a camera or an export on a framed picture."""

import cv2
import numpy as np

from posterior_pole.imaging.compression import recompress
from posterior_pole.imaging.pixels import Pixels

HAZE_COLOUR = (190, 150, 115)


def defocus(pixels: Pixels, sigma: float) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma))


def shake(pixels: Pixels, length: float, degrees: float) -> Pixels:
    """Apply motion blur of `length` pixels, at an angle of `degrees`."""
    side = 2 * round(length / 2) + 1
    streak = np.zeros((side, side), np.float32)
    streak[side // 2] = 1
    rotated = cv2.warpAffine(
        streak, cv2.getRotationMatrix2D((side // 2, side // 2), degrees, 1), (side, side)
    )
    return np.asarray(cv2.filter2D(pixels, -1, rotated / rotated.sum()))


def darken(pixels: Pixels, light: float) -> Pixels:
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=light))


def haze(pixels: Pixels, share: float) -> Pixels:
    """Scatter a share of the light, as a cloudy lens does."""
    return np.asarray(cv2.addWeighted(pixels, 1 - share, np.full_like(pixels, HAZE_COLOUR), share, 0))


def overcompress(pixels: Pixels, quality: int) -> Pixels:
    return recompress("JPEG", pixels, quality)


def add_noise(pixels: Pixels, sigma: float, random: np.random.Generator) -> Pixels:
    noisy = pixels + sigma * random.standard_normal(pixels.shape, np.float32)
    return np.asarray(noisy.round().clip(0, 255), np.uint8)
