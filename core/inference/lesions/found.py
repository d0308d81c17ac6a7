"""These are the lesions found in one photograph. Places and lengths are in the photograph's pixels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest

from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.terms import LESIONS

Point = tuple[float, float]
"""This is `(x, y)` from the top left corner of the upright photograph, at the full size of its file."""

COLOURS = {
    "microaneurysm": (255, 255, 255),
    "haemorrhage": (0, 229, 255),
    "exudate": (80, 255, 140),
    "cotton_wool": (200, 160, 255),
}
"""None of these is a retina's colour, so a line never passes for a lesion."""


@dataclass(frozen=True)
class Lesion:
    kind: str
    """This is a key of `terms.LESIONS`."""
    outline: tuple[Point, ...] = field(repr=False)
    """This closed polygon runs a little outside the lesion, so that a thin line along it hides nothing."""
    centre: Point
    size: float
    """This is the longer side of the box around the lesion."""
    probability: float
    """This is the chance that a grader would mark a lesion here, of this kind or its look-alike."""
    confident: bool
    """A lesion that is not confident is doubtful: it is drawn as such, and is not counted."""


@dataclass(frozen=True, eq=False)
class Lesions:
    maps: Mapping[str, Heatmap] = field(repr=False)
    """Each kind has a map of the probability that a pixel belongs to such a lesion."""
    found: tuple[Lesion, ...] = field(repr=False)
    """The confident lesions come first, and within each group the most probable."""
    width: int
    height: int
    disc: Point | None = None
    fovea: Point | None = None
    disc_diameter: float | None = None

    @property
    def counts(self) -> dict[str, int]:
        """Return the number of confident lesions of each kind."""
        return self._count(confident=True)

    @property
    def doubtful_counts(self) -> dict[str, int]:
        return self._count(confident=False)

    def most_telling(self, count: int = 8) -> list[Lesion]:
        """Return the lesions to look at first: confident before doubtful, and the kinds taking turns.

        Within a kind the more probable comes first, but exudates within a disc diameter of the fovea lead.
        """
        ranked = sorted(self.found, key=lambda lesion: (not self._is_macular(lesion), -lesion.probability))
        telling: list[Lesion] = []
        for confident in (True, False):
            group = [lesion for lesion in ranked if lesion.confident == confident]
            kinds = dict.fromkeys(lesion.kind for lesion in group)
            turns = zip_longest(*([lesion for lesion in group if lesion.kind == kind] for kind in kinds))
            telling += [lesion for turn in turns for lesion in turn if lesion]
        return telling[:count]

    def _is_macular(self, lesion: Lesion) -> bool:
        if lesion.kind != "exudate" or self.fovea is None or self.disc_diameter is None:
            return False
        return math.dist(lesion.centre, self.fovea) <= self.disc_diameter

    def _count(self, confident: bool) -> dict[str, int]:
        kinds = [lesion.kind for lesion in self.found if lesion.confident == confident]
        return {kind: kinds.count(kind) for kind in LESIONS}
