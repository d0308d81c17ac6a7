"""Convert between a photograph as it is shown and the sensor that took it.

A place on the sensor is `(x, y)` in units of the sensor's longer side, so it holds at any resolution.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.field import Box
from posterior_pole.imaging.framing import Placement

Points = NDArray[np.float64]
"""These are places, as `(n, 2)`."""
Transform = NDArray[np.float64]
"""This is an affine map, as `(3, 3)`."""

_TO_STORED = {
    1: [[1, 0, 0], [0, 1, 0]],
    2: [[-1, 0, 1], [0, 1, 0]],
    3: [[-1, 0, 1], [0, -1, 1]],
    4: [[1, 0, 0], [0, -1, 1]],
    5: [[0, 1, 0], [1, 0, 0]],
    6: [[0, 1, 0], [-1, 0, 1]],
    7: [[0, -1, 1], [-1, 0, 1]],
    8: [[0, -1, 1], [1, 0, 0]],
}
"""For each EXIF orientation, this maps shares of the upright picture to shares of the stored one."""


@dataclass(frozen=True)
class Sensor:
    """This holds the picture's size in pixels as the file stores it, and its EXIF orientation."""

    width: int
    height: int
    orientation: int

    @property
    def extent(self) -> tuple[float, float]:
        """Return the width and height in units of the longer side."""
        longer = max(self.width, self.height)
        return self.width / longer, self.height / longer

    def from_photograph(self) -> Transform:
        """Return the map from shares of the upright photograph to places on the sensor."""
        to_stored = np.array([*_TO_STORED[self.orientation], [0, 0, 1]], float)
        return np.asarray(np.diag([*self.extent, 1.0]) @ to_stored)

    def from_frame(self, placement: Placement, side: int) -> Transform:
        """Return the map from pixels of a framed square, centred on whole numbers, to the sensor."""
        to_shares = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, side]]) / side
        to_retina = np.linalg.inv(_onto(placement.frame)) @ to_shares
        return np.asarray(self.from_photograph() @ _onto(placement.photograph) @ to_retina)


def transformed(points: Points, transform: Transform) -> Points:
    return np.asarray(points @ transform[:2, :2].T + transform[:2, 2])


def scale_of(transform: Transform) -> float:
    """Return the factor by which a map multiplies lengths."""
    return float(np.sqrt(abs(np.linalg.det(transform))))


def _onto(box: Box) -> Transform:
    """Return the map from the unit square onto a box."""
    return np.array([[box.right - box.left, 0, box.left], [0, box.bottom - box.top, box.top], [0, 0, 1]])
