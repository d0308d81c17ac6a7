"""Make one photograph pass for several, by moving the retina behind the camera's fixed round field."""

from dataclasses import dataclass

import cv2
import numpy as np

from posterior_pole.imaging.pixels import Pixels

FIELD_RADIUS = 0.495


@dataclass(frozen=True)
class Pose:
    degrees: float = 0.0
    zoom: float = 1.0
    mirrored: bool = False

    def of(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), self.degrees, self.zoom)
        moved = cv2.warpAffine(pixels, turn, (width, height), flags=cv2.INTER_CUBIC)
        field = np.zeros((height, width), np.uint8)
        cv2.circle(field, (width // 2, height // 2), int(FIELD_RADIUS * width), 1, cv2.FILLED)
        return np.asarray(cv2.copyTo(cv2.flip(moved, 1) if self.mirrored else moved, field))
