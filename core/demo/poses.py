"""Make one photograph pass for several, by moving the retina behind the camera's fixed round field."""

from dataclasses import dataclass

import cv2
import numpy as np

from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.pixels import Pixels


@dataclass(frozen=True)
class Pose:
    degrees: float = 0.0
    zoom: float = 1.0
    mirrored: bool = False

    def of(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), self.degrees, self.zoom)
        moved = cv2.warpAffine(pixels, turn, (width, height), flags=cv2.INTER_CUBIC)
        return np.asarray(
            cv2.copyTo(cv2.flip(moved, 1) if self.mirrored else moved, lit_part(pixels).view(np.uint8))
        )
