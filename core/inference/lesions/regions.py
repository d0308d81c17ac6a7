"""Split the network's probabilities into the separate regions that may be lesions."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

Probabilities = NDArray[np.float32]
"""These are `(kinds, side, side)`, in the order of `terms.LESIONS`."""

RED, BRIGHT = (0, 1), (2, 3)
"""The two kinds of a colour are easily taken for each other, so a region is found first and named after."""
EDGE = 0.3
"""A region's pixels have at least this probability."""


@dataclass(frozen=True, eq=False)
class Region:
    """A connected patch of one colour of lesion, in the pixels of a frame."""

    kind: int
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    peak: float
    """This is the highest probability of any of its pixels."""

    @classmethod
    def at(
        cls, rows: NDArray[np.intp], columns: NDArray[np.intp], colour: tuple[int, int], of: Probabilities
    ) -> Self:
        first, second = (of[kind, rows, columns] for kind in colour)
        return cls(
            colour[bool(second.sum() > first.sum())], rows, columns, float(_either(first, second).max())
        )

    @property
    def colour(self) -> tuple[int, int]:
        return RED if self.kind in RED else BRIGHT


def find_regions(probabilities: Probabilities) -> list[Region]:
    regions = []
    for colour in (RED, BRIGHT):
        inside = _either(probabilities[colour[0]], probabilities[colour[1]]) >= EDGE
        _, labels = cv2.connectedComponents(inside.view(np.uint8))
        pixels = np.flatnonzero(inside)
        numbers = labels.ravel()[pixels].astype(int)
        for group in np.split(pixels[np.argsort(numbers)], np.bincount(numbers).cumsum()[1:-1]):
            if len(group):
                rows, columns = np.divmod(group, inside.shape[1])
                regions.append(Region.at(rows, columns, colour, probabilities))
    return regions


def _either(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    return first + second - first * second
