"""Preprocess a framed picture as the two papers do. Framing has already cropped it and made it square."""

import cv2
import numpy as np

from posterior_pole.imaging.pixels import Pixels

RETINOPATHY_SIDE, CATARACT_SIDE = 224, 75
BLUR_SIGMA = 40


def for_retinopathy(framed: Pixels) -> Pixels:
    """Apply Ben Graham's filter: four times the difference from a wide blur, around mid-grey."""
    small = _shrink(framed, RETINOPATHY_SIDE)
    return np.asarray(cv2.addWeighted(small, 4, cv2.GaussianBlur(small, (0, 0), BLUR_SIGMA), -4, 128))


def for_cataract(framed: Pixels) -> Pixels:
    return _shrink(framed, CATARACT_SIDE)


def _shrink(framed: Pixels, side: int) -> Pixels:
    return np.asarray(cv2.resize(framed, (side, side), interpolation=cv2.INTER_AREA))


PREPARE = {"dr_grade": for_retinopathy, "cataract": for_cataract}
