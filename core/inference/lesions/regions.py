"""Split a map of probabilities into the separate regions that may be lesions."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

EDGE = 0.3
"""A region's pixels have at least this probability."""


@dataclass(frozen=True, eq=False)
class Regions:
    """The regions of one kind in one frame. Every array but `labels` has a row per region."""

    labels: NDArray[np.int32]
    """Each pixel has its region's row plus one, or zero."""
    boxes: NDArray[np.int32]
    """These are left, top, width and height."""
    centres: NDArray[np.float64]
    areas: NDArray[np.int32]
    peaks: NDArray[np.float32]

    def shares_of(self, mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return the share of each region that lies within a mask."""
        return np.asarray(np.bincount(self.labels[mask], minlength=len(self.areas) + 1)[1:] / self.areas)


def find_regions(probabilities: NDArray[np.float32]) -> Regions:
    inside = probabilities >= EDGE
    count, labels, statistics, centres = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    peaks = np.zeros(count, np.float32)
    np.maximum.at(peaks, labels[inside], probabilities[inside])
    rows = np.asarray(statistics[1:], np.int32)
    return Regions(
        np.asarray(labels, np.int32), rows[:, :4], np.asarray(centres[1:], np.float64), rows[:, 4], peaks[1:]
    )
