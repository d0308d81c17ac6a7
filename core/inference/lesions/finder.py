"""Find the lesions in a photograph."""

import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from posterior_pole.anatomy.landmarks import Anatomy
from posterior_pole.cameras.profile import Profile
from posterior_pole.imaging.framing import Framing, Placement, frame
from posterior_pole.imaging.heatmap import Heatmap
from posterior_pole.imaging.io.reader import Source, read
from posterior_pole.inference.lesions.confidence import SHOWN_FROM, probabilities_of
from posterior_pole.inference.lesions.dust import dust_mask, without_dust
from posterior_pole.inference.lesions.found import COLOURS, Lesion, Lesions, Point
from posterior_pole.inference.lesions.regions import Probabilities, Region, find_regions
from posterior_pole.inference.lesions.segmenter import on_retina, open_segmenter
from posterior_pole.models.lesions.bundle import SHIPPED_LESIONS, LesionModel
from posterior_pole.options import Device
from posterior_pole.terms import LESIONS

MARGIN = 4
"""An outline runs this many pixels of the frame outside its lesion."""
_GROWTH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * MARGIN + 1,) * 2)


class LesionFinder:
    """This runs the lesion model in a folder, by default the shipped one. Threads may share it."""

    def __init__(self, folder: Path = SHIPPED_LESIONS, device: Device = "auto", half: bool = True) -> None:
        model = LesionModel.load(folder)
        self.card = model.card
        self._segment = open_segmenter(model.weights, model.trunk, model.card.side, device, half)

    def find(
        self,
        source: Source,
        anatomy: Anatomy | None = None,
        profiles: Iterable[Profile] = (),
        order: int | None = None,
        is_fundus: bool = True,
    ) -> Lesions:
        """Return a photograph's lesions, or raise `UnreadableFileError`. What is not a fundus has none.

        The dust that `profiles` know is left out, as it lay at `order` in the camera's history.
        """
        photograph, side = read(source), self.card.side
        height, width = photograph.pixels.shape[:2]
        framed = frame(photograph, Framing(side, quality=None))
        if is_fundus:
            dust = dust_mask(framed, profiles, order)
            probabilities = without_dust(on_retina(self._segment, framed.pixels), dust)
        else:
            probabilities = np.zeros((len(LESIONS), side, side), np.float32)
        return Lesions(
            {
                kind: Heatmap(cells, framed.placement, COLOURS[kind])
                for kind, cells in zip(LESIONS, probabilities, strict=True)
            },
            self._lesions_in(probabilities, framed.placement, width, height),
            width,
            height,
            disc=anatomy.disc.in_pixels(width, height) if anatomy and anatomy.disc else None,
            fovea=anatomy.fovea.in_pixels(width, height) if anatomy and anatomy.fovea else None,
            disc_diameter=anatomy.disc_diameter * width if anatomy else None,
        )

    def _lesions_in(
        self, probabilities: Probabilities, placement: Placement, width: int, height: int
    ) -> tuple[Lesion, ...]:
        def on_photograph(column: float, row: float) -> Point:
            x, y = placement.to_photograph((column + 0.5) / self.card.side, (row + 0.5) / self.card.side)
            return float(x * width), float(y * height)

        regions, confidence = find_regions(probabilities), self.card.confidence
        pixel = on_photograph(1, 0)[0] - on_photograph(0, 0)[0]
        lesions = [
            Lesion(
                list(LESIONS)[region.kind],
                tuple(on_photograph(*corner) for corner in _outline(region)),
                on_photograph(region.columns.mean(), region.rows.mean()),
                pixel * (1 + int(max(np.ptp(region.rows), np.ptp(region.columns)))),
                float(probability),
                bool(probability >= confidence.confident_from),
            )
            for region, probability in zip(regions, probabilities_of(regions, confidence), strict=True)
            if probability >= SHOWN_FROM
        ]
        return tuple(sorted(lesions, key=lambda lesion: -lesion.probability))


_loading, _load = threading.Lock(), cache(LesionFinder)


def shipped_finder(device: Device = "auto", half: bool = True) -> LesionFinder:
    """Return the finder that the whole process shares. The first call takes seconds."""
    with _loading:
        return _load(SHIPPED_LESIONS, device, half)


def _outline(region: Region) -> list[list[int]]:
    """Return the corners, as column and row, of a polygon that runs `MARGIN` outside a region."""
    top, left = region.rows.min() - MARGIN - 1, region.columns.min() - MARGIN - 1
    rows, columns = region.rows - top, region.columns - left
    patch = np.zeros((rows.max() + MARGIN + 2, columns.max() + MARGIN + 2), np.uint8)
    patch[rows, columns] = 1
    (contour,), _ = cv2.findContours(cv2.dilate(patch, _GROWTH), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    corners: list[list[int]] = (
        cv2.approxPolyDP(contour, 0.8, closed=True)[:, 0] + np.array([left, top])
    ).tolist()
    return corners
