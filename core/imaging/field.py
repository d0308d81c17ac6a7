"""Find the field of view in a photograph, and the surround and text that lie outside it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels

Mask = NDArray[np.bool_]

THUMBNAIL_SIDE = 512
"""The field is found on a thumbnail of at most this size, so the sizes below are in its pixels."""
BLACK = 10
SURROUND_TOLERANCE = 12
TEXT_STROKE_WIDTH = 11


@dataclass(frozen=True)
class Box:
    """A rectangle in shares of a picture's width and height, so that it fits at any resolution."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def within(self, picture: NDArray[np.generic]) -> tuple[slice, slice]:
        """Return the rows and columns that the box covers, at least one of each."""

        def span(start: float, stop: float, length: int) -> slice:
            first = min(round(start * length), length - 1)
            return slice(first, max(round(stop * length), first + 1))

        return span(self.top, self.bottom, picture.shape[0]), span(self.left, self.right, picture.shape[1])


@dataclass(frozen=True, eq=False)
class Field:
    """The position and shape of the lit retina in a photograph."""

    box: Box
    clutter: Mask
    """The pixels of a pale surround and of burned-in text, at the size of the thumbnail."""
    colour: NDArray[np.uint8]
    """A sample of the lit pixels, of shape `(n, 3)`."""
    roundness: float
    """The diameter of the largest lit circle, as a share of the box's longer side."""
    waist: float
    """How far the outline narrows between two wider parts, as a share of its greatest width."""
    pinch: float
    """The depth of facing notches near the middle, as where two fields meet, as a share of that width."""
    inset: float
    """The coloured area outside the field, such as an inset second eye, as a share of the retina's area."""


def find_field(pixels: Pixels) -> Field:
    thumbnail = _thumbnail(pixels)
    surround = _pale_surround(thumbnail)
    lit = lit_part(thumbnail, ignoring=surround)
    text = lit & ~_dilate(_convex_hull(lit), 7)
    retina = lit & ~text
    box, (waist, pinch) = _bounding_box(retina), _narrowing(retina)
    return Field(
        box=box,
        clutter=surround | _dilate(text, 7),
        colour=thumbnail[::4, ::4][retina[::4, ::4]],
        roundness=_roundness(retina[box.within(retina)]),
        waist=waist,
        pinch=pinch,
        inset=_coloured_area(thumbnail[::2, ::2][text[::2, ::2]]) / max(1, int(retina[::2, ::2].sum())),
    )


def lit_part(pixels: Pixels, ignoring: Mask | None = None) -> Mask:
    """Return a mask of where a picture is brighter than a camera's black surround."""
    brightest = _largest_channel(pixels)
    if ignoring is not None:
        brightest[ignoring] = 0
    lit: Mask = brightest > max(BLACK, 0.1 * float(np.percentile(brightest[::4, ::4], 90)))
    return lit


def _thumbnail(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1.0, THUMBNAIL_SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR))


def _largest_channel(pixels: Pixels) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(pixels)  # This is twenty times quicker than pixels.max(axis=2).
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def _pale_surround(thumbnail: Pixels) -> Mask:
    """Return a mask of a white or grey surround, even one that lies within a black frame."""
    surround = _corner_surround(thumbnail, BLACK)
    left, top, width, height = cv2.boundingRect((_largest_channel(thumbnail) > BLACK).view(np.uint8))
    if not surround.any() and min(width, height) > 4:
        inner = np.s_[top + 2 : top + height - 2, left + 2 : left + width - 2]
        within = _corner_surround(thumbnail[inner], 3 * BLACK)  # Some cameras' black is nearly this bright.
        if within.any():
            surround[:] = True
            surround[inner] = within
    return surround


def _corner_surround(thumbnail: Pixels, darkest: int) -> Mask:
    """Return a mask of the surround, if the corners share one neutral colour brighter than `darkest`."""
    nothing = np.zeros(thumbnail.shape[:2], bool)
    reach = max(1, min(thumbnail.shape[:2]) // 25)
    ends = np.r_[:reach, -reach:0]
    corners = thumbnail[np.ix_(ends, ends)].reshape(-1, 3)
    colour = np.median(corners, axis=0)
    alike = np.abs(corners - colour).max(axis=1) <= SURROUND_TOLERANCE
    if colour.max() <= darkest or np.ptp(colour) > SURROUND_TOLERANCE or alike.mean() < 0.7:
        return nothing
    plain, flat = (cv2.inRange(thumbnail, colour - off, colour + off) > 0 for off in (SURROUND_TOLERANCE, 3))
    inside = _convex_hull(~plain)
    # Glare may bite a little out of one retina; the gaps between several are larger.
    if (without_gaps := inside & _fill_holes(~flat)).sum() < 0.92 * inside.sum():
        inside = without_gaps
    # Dilating it takes in the rim, where the surround has bled into the retina.
    return _dilate(~inside, 3) if inside.any() else nothing


def _convex_hull(mask: Mask) -> Mask:
    """Return the convex hull of the mask's large, solid parts. Text and small labels fall outside it."""
    kernel = np.ones((TEXT_STROKE_WIDTH, TEXT_STROKE_WIDTH), np.uint8)
    solid = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel)
    parts, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not parts:
        return mask
    largest = max(map(cv2.contourArea, parts))
    hull = cv2.convexHull(np.concatenate([part for part in parts if cv2.contourArea(part) >= 0.1 * largest]))
    return np.asarray(cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, 1) > 0)


def _fill_holes(mask: Mask) -> Mask:
    parts, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.asarray(cv2.drawContours(np.zeros(mask.shape, np.uint8), parts, -1, 1, cv2.FILLED) > 0)


def _dilate(mask: Mask, width: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((width, width), np.uint8)) > 0)


def _roundness(retina: Mask) -> float:
    # Closing keeps a black haemorrhage or a speck of dust from counting as the field's edge.
    whole = cv2.morphologyEx(retina.view(np.uint8), cv2.MORPH_CLOSE, np.ones((31, 31), np.uint8))
    radius = cv2.distanceTransform(np.pad(whole, 1), cv2.DIST_L2, 3).max()
    return float(2 * radius / max(retina.shape))


def _coloured_area(colour: NDArray[np.uint8]) -> int:
    return int(np.count_nonzero(np.ptp(colour, axis=1) > 4))


def _narrowing(retina: Mask) -> tuple[float, float]:
    """Return the waist and the pinch of `Field`, each the larger of its horizontal and vertical values."""
    solid = cv2.morphologyEx(retina.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))[::2, ::2] > 0
    if not solid.any():
        return 0.0, 0.0
    left, top, width, height = cv2.boundingRect(solid.view(np.uint8))
    solid = solid[top : top + height, left : left + width]

    def along(lit: Mask) -> tuple[float, float]:
        rows, columns = lit.shape
        from_left, from_right = (
            lit.any(axis=1) * (columns - side.argmax(axis=1)) for side in (lit, lit[:, ::-1])
        )
        widths = (from_left + from_right - columns).clip(0)
        notches = np.minimum(_dips(from_left), _dips(from_right))[rows // 4 : rows - rows // 4]
        return _dips(widths).max() / widths.max(), notches.max() / widths.max()

    waist, pinch = np.maximum(along(solid), along(solid.T))
    return float(waist), float(pinch)


def _dips(profile: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return how far each value lies below higher ones on both sides of it."""
    level = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
    return np.asarray(level - profile)


def _bounding_box(retina: Mask) -> Box:
    """Return the box around the retina, or the whole picture when almost nothing is lit."""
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
