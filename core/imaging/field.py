"""Find the lit field of the retina, and whatever around it is not retina."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels

Mask = NDArray[np.bool_]

SKETCH_SIDE = 512
"""The field is found on a sketch of at most this size, so the sizes below are in its pixels."""
BLACK = 10
SURROUND_TOLERANCE = 12
LETTERING_WIDTH = 11


@dataclass(frozen=True)
class Box:
    """A rectangle, as shares of a picture's width and height: it holds at any resolution."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def within(self, picture: NDArray[np.generic]) -> tuple[slice, slice]:
        """The rows and columns that the box covers; never none."""

        def span(start: float, stop: float, length: int) -> slice:
            first = min(round(start * length), length - 1)
            return slice(first, max(round(stop * length), first + 1))

        return span(self.top, self.bottom, picture.shape[0]), span(self.left, self.right, picture.shape[1])


@dataclass(frozen=True, eq=False)
class Field:
    box: Box
    clutter: Mask
    """A pale surround and burned-in text."""
    colour: NDArray[np.uint8]
    """A sample of the lit pixels, `(n, 3)`."""
    roundness: float
    """The diameter of the largest lit circle, over the box's longer side."""
    waist: float
    """How far the outline narrows between two wider parts, over its greatest width."""
    pinch: float
    """The same from both sides at once, near the middle: the notches where two fields meet."""
    inset: float
    """How much of the clutter is coloured, as a second eye would be, over the retina's area."""


def find_field(pixels: Pixels) -> Field:
    sketch = _sketch(pixels)
    surround = _pale_surround(sketch)
    lit = lit_part(sketch, ignoring=surround)
    lettering = lit & ~_grow(_outline(lit), 7)
    retina = lit & ~lettering
    box, (waist, pinch) = _bounds(retina), _narrowing(retina)
    return Field(
        box=box,
        clutter=surround | _grow(lettering, 7),
        colour=sketch[::4, ::4][retina[::4, ::4]],
        roundness=_roundness(retina[box.within(retina)]),
        waist=waist,
        pinch=pinch,
        inset=_coloured_area(sketch[::2, ::2][lettering[::2, ::2]]) / max(1, int(retina[::2, ::2].sum())),
    )


def lit_part(pixels: Pixels, ignoring: Mask | None = None) -> Mask:
    """Where a picture is brighter than a camera's black surround."""
    brightest = _largest_channel(pixels)
    if ignoring is not None:
        brightest[ignoring] = 0
    lit: Mask = brightest > max(BLACK, 0.1 * float(np.percentile(brightest[::4, ::4], 90)))
    return lit


def _sketch(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1.0, SKETCH_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR))


def _largest_channel(pixels: Pixels) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(pixels)  # Twenty times quicker than pixels.max(axis=2).
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def _pale_surround(sketch: Pixels) -> Mask:
    """A white or grey surround, also within a black frame."""
    surround = _between_corners(sketch, BLACK)
    left, top, width, height = cv2.boundingRect((_largest_channel(sketch) > BLACK).view(np.uint8))
    if not surround.any() and min(width, height) > 4:
        inner = np.s_[top + 2 : top + height - 2, left + 2 : left + width - 2]
        if (
            within := _between_corners(sketch[inner], 3 * BLACK)
        ).any():  # Some cameras' black is nearly that.
            surround[:] = True
            surround[inner] = within
    return surround


def _between_corners(sketch: Pixels, darkest: int) -> Mask:
    """Known by corners that share one neutral colour."""
    nothing = np.zeros(sketch.shape[:2], bool)
    reach = max(1, min(sketch.shape[:2]) // 25)
    ends = np.r_[:reach, -reach:0]
    corners = sketch[np.ix_(ends, ends)].reshape(-1, 3)
    colour = np.median(corners, axis=0)
    alike = np.abs(corners - colour).max(axis=1) <= SURROUND_TOLERANCE
    if colour.max() <= darkest or np.ptp(colour) > SURROUND_TOLERANCE or alike.mean() < 0.7:
        return nothing
    plain, flat = (cv2.inRange(sketch, colour - off, colour + off) > 0 for off in (SURROUND_TOLERANCE, 3))
    inside = _outline(~plain)
    # Glare may bite a little out of one retina; the gaps between several are larger.
    if (without_gaps := inside & _filled(~flat)).sum() < 0.92 * inside.sum():
        inside = without_gaps
    # Growing it takes in the rim, where the surround has bled into the retina.
    return _grow(~inside, 3) if inside.any() else nothing


def _outline(mask: Mask) -> Mask:
    """The convex hull of the mask's large, solid parts: text and small labels fall outside it."""
    brush = np.ones((LETTERING_WIDTH, LETTERING_WIDTH), np.uint8)
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, brush)
    parts, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not parts:
        return mask
    largest = max(map(cv2.contourArea, parts))
    hull = cv2.convexHull(np.concatenate([part for part in parts if cv2.contourArea(part) >= 0.1 * largest]))
    return np.asarray(cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, 1) > 0)


def _filled(mask: Mask) -> Mask:
    parts, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.drawContours(np.zeros(mask.shape, np.uint8), parts, -1, 1, cv2.FILLED) > 0)


def _grow(mask: Mask, width: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((width, width), np.uint8)) > 0)


def _roundness(retina: Mask) -> float:
    # Closing keeps a black haemorrhage or a speck of dust from counting as the field's edge.
    whole = cv2.morphologyEx(retina.view(np.uint8), cv2.MORPH_CLOSE, np.ones((31, 31), np.uint8))
    radius = cv2.distanceTransform(np.pad(whole, 1), cv2.DIST_L2, 3).max()
    return float(2 * radius / max(retina.shape))


def _coloured_area(colour: NDArray[np.uint8]) -> int:
    return int(np.count_nonzero(np.ptp(colour, axis=1) > 4))


def _narrowing(retina: Mask) -> tuple[float, float]:
    """Its waist and its pinch, across or down."""
    solid = cv2.morphologyEx(retina.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))[::2, ::2] > 0
    if not solid.any():
        return 0.0, 0.0
    left, top, width, height = cv2.boundingRect(solid.view(np.uint8))
    solid = solid[top : top + height, left : left + width]

    def along(lit: Mask) -> tuple[float, float]:
        rows, columns = lit.shape
        one, other = (lit.any(axis=1) * (columns - side.argmax(axis=1)) for side in (lit, lit[:, ::-1]))
        widths = (one + other - columns).clip(0)
        notches = np.minimum(_dents(one), _dents(other))[rows // 4 : rows - rows // 4]
        return _dents(widths).max() / widths.max(), notches.max() / widths.max()

    waist, pinch = np.maximum(along(solid), along(solid.T))
    return float(waist), float(pinch)


def _dents(profile: NDArray[np.intp]) -> NDArray[np.intp]:
    """How far each value lies below higher ones on both sides of it."""
    level = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    return np.asarray(level - profile)


def _bounds(retina: Mask) -> Box:
    """The box around the retina, or the whole picture when almost nothing is lit."""
    height, width = retina.shape
    per_row, per_column = retina.sum(axis=1), retina.sum(axis=0)
    rows = np.flatnonzero(per_row > 0.04 * per_row.max())
    columns = np.flatnonzero(per_column > 0.04 * per_column.max())
    if min(len(rows), len(columns)) < 0.15 * min(height, width):
        return Box()
    box = Box(columns[0] / width, rows[0] / height, (columns[-1] + 1) / width, (rows[-1] + 1) / height)
    fills = max(box.right - box.left, box.bottom - box.top) > 0.97
    centred = max(abs(box.left + box.right - 1), abs(box.top + box.bottom - 1)) < 0.03
    # Resampling an already framed picture by a pixel or two would only blur its smallest lesions.
    return Box() if height == width and fills and centred else box
