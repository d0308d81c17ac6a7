"""The papers' preprocessing. Framing has already cropped the dark surround away, and padded to a square."""

import cv2
import numpy as np

from posterior_pole.imaging.pixels import Pixels

RETINOPATHY_SIDE, CATARACT_SIDE = 224, 75
BLUR = 40


def for_retinopathy(framed: Pixels) -> Pixels:
    """Ben Graham's filter: four times the difference from a wide blur, around mid-grey."""
    small = _shrunk(framed, RETINOPATHY_SIDE)
    return np.asarray(cv2.addWeighted(small, 4, cv2.GaussianBlur(small, (0, 0), BLUR), -4, 128))


def for_cataract(framed: Pixels) -> Pixels:
    return _shrunk(framed, CATARACT_SIDE)


def _shrunk(framed: Pixels, side: int) -> Pixels:
    return np.asarray(cv2.resize(framed, (side, side), interpolation=cv2.INTER_AREA))


PREPARE = {"dr_grade": for_retinopathy, "cataract": for_cataract}
