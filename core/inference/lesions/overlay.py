"""Draw a photograph's lesions and landmarks on it, with a key underneath."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.lesions.found import COLOURS, Lesion, Lesions
from posterior_pole.inference.lesions.regions import EDGE
from posterior_pole.terms import LESIONS, NOTICE

Line = NDArray[np.float64]
"""These are the corners of a closed line, as `(corners, 2)`."""

SMALLEST_SIDE = 1280
"""A smaller photograph is enlarged to this, so that lines stay thin. The lengths below are at this size."""
MARK, DASH, TEXT = 8, 4, 19
SMALL = 14
"""A lesion up to this size is enclosed by its kind's shape. A larger one is traced, with the shape beside."""
CORNERS = {"microaneurysm": (32, 0), "haemorrhage": (4, 45), "exudate": (4, 0), "cotton_wool": (3, -90)}
"""Each kind's shape is a regular polygon, with this many corners and the first at this angle."""
WHITE = (255, 255, 255)
_FRACTION_BITS = 4


class _Canvas:
    def __init__(self, pixels: Pixels, unit: float) -> None:
        self.pixels, self.unit = pixels, unit

    def draw(self, line: Line, colour: tuple[int, int, int], dashed: bool = False) -> None:
        corners = np.vstack([line, line[:1]]) - 0.5  # OpenCV puts a pixel's centre on a whole number.
        pieces = _dashes(corners, DASH * self.unit) if dashed else [corners]
        fixed = [(piece * 2**_FRACTION_BITS).round().astype(np.int32) for piece in pieces]
        cv2.polylines(self.pixels, fixed, False, colour, round(self.unit), cv2.LINE_AA, _FRACTION_BITS)

    def mark(self, lesion: Lesion, scale: float) -> None:
        colour, dashed = COLOURS[lesion.kind], not lesion.confident
        outline, centre = scale * np.array(lesion.outline), scale * np.array(lesion.centre)
        if scale * lesion.size <= SMALL * self.unit:
            reach = np.hypot(*(outline - centre).T).max()
            self.draw(_shape(lesion.kind, centre, max(reach, MARK * self.unit)), colour, dashed)
        else:
            self.draw(outline, colour, dashed)
            above = outline[outline[:, 1].argmin()] - (0, 7 * self.unit)
            self.draw(_shape(lesion.kind, above, 3 * self.unit), colour)


def overlay(photograph: Pixels, lesions: Lesions) -> Pixels:
    """Return the photograph, which may be of any size, with its outlines and their key."""
    height, width = photograph.shape[:2]
    enlargement = max(1, SMALLEST_SIDE / max(height, width))
    size = round(width * enlargement), round(height * enlargement)
    pixels = np.asarray(cv2.resize(photograph, size, interpolation=cv2.INTER_CUBIC), np.uint8)
    canvas, scale = _Canvas(pixels.copy(), max(1, min(size) / SMALLEST_SIDE)), size[0] / lesions.width
    for lesion in lesions.found:
        canvas.mark(lesion, scale)
    if lesions.fovea and lesions.disc_diameter:
        fovea = scale * np.array(lesions.fovea)
        canvas.draw(_polygon(fovea, scale * lesions.disc_diameter, 128), WHITE, dashed=True)
        for direction in _polygon(np.zeros(2), canvas.unit, 4):
            canvas.draw(fovea + np.outer([MARK, 2.5 * MARK], direction), WHITE)
    if lesions.disc and lesions.disc_diameter:
        disc = scale * np.array(lesions.disc)
        for direction in _polygon(np.zeros(2), scale * lesions.disc_diameter, 4, 45):
            canvas.draw(disc + np.outer([0.6, 0.7], direction), WHITE)
    maps = list(lesions.maps.values())
    either = replace(maps[0], cells=np.stack([heatmap.cells for heatmap in maps]).max(axis=0))
    on_lesion = either.resized(*pixels.shape[:2]) >= EDGE  # One lesion's line may run across its neighbour.
    canvas.pixels[on_lesion] = pixels[on_lesion]
    return np.vstack([canvas.pixels, _key(lesions, size[0])])


def _key(lesions: Lesions, width: int) -> Pixels:
    unit = width / SMALLEST_SIDE
    canvas = _Canvas(np.zeros((round(7.5 * TEXT * unit), width, 3), np.uint8), max(1, unit))
    texts: list[tuple[float, float, str]] = [
        (1, 4.8, "Dashed: doubtful. Cross and ring: the fovea and one disc diameter. Four ticks: the disc."),
        (1, 6.3, f"No outline does not mean no disease. {NOTICE}"),
    ]
    for index, (kind, label) in enumerate(LESIONS.items()):
        x, y = 1.8 + 30 * (index // 2), 1.3 + 1.7 * (index % 2)
        canvas.draw(_shape(kind, TEXT * unit * np.array([x, y]), 0.8 * MARK * unit), COLOURS[kind])
        texts.append(
            (x + 1.3, y, f"{label}s: {lesions.counts[kind]}, and {lesions.doubtful_counts[kind]} doubtful")
        )
    key, font = Image.fromarray(canvas.pixels), ImageFont.load_default(max(1, TEXT * unit))
    for x, y, text in texts:
        ImageDraw.Draw(key).text((x * TEXT * unit, y * TEXT * unit), text, WHITE, font, anchor="lm")
    return np.asarray(key)


def _shape(kind: str, centre: Line, clear: float) -> Line:
    """Return a kind's shape around a circle of radius `clear`."""
    corners, angle = CORNERS[kind]
    return _polygon(centre, clear / np.cos(np.pi / corners), corners, angle)


def _polygon(centre: Line, radius: float, corners: int, first_angle: float = 0) -> Line:
    angles = np.radians(first_angle + np.arange(corners) * 360 / corners)
    return np.asarray(centre + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1))


def _dashes(corners: Line, length: float) -> list[Line]:
    along = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    ends = np.linspace(0, along[-1], 2 * max(3, round(along[-1] / length / 2)), endpoint=False)
    return list(np.stack([np.interp(ends, along, axis) for axis in corners.T], axis=1).reshape(-1, 2, 2))
