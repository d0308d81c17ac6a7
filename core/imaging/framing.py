"""Frame a photograph as the trunk expects it: cropped to the retina, square, and compressed once."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.compression import has_grain, recompress
from posterior_pole.imaging.field import Box, find_field
from posterior_pole.imaging.io.camera_tags import CameraTags
from posterior_pole.imaging.io.reader import OUT_OF_MEMORY, Photograph, Source, is_out_of_memory, read
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.imaging.quality import Flaws, find_flaws


@dataclass(frozen=True)
class Framing:
    """A model's input format: the side of the square, and the WebP quality that it is compressed to."""

    side: int = 448
    quality: int | None = 85


@dataclass(frozen=True)
class Placement:
    """Where the retina lies in the `photograph`, and where it went in the `frame`."""

    photograph: Box
    frame: Box

    def to_frame(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point of the photograph lies in the frame. Both are in shares of their sides."""
        return _carried(x, y, self.photograph, self.frame)

    def to_photograph(self, x: float, y: float) -> tuple[float, float]:
        return _carried(x, y, self.frame, self.photograph)


def _carried(x: float, y: float, old: Box, new: Box) -> tuple[float, float]:
    return (
        new.left + (x - old.left) * (new.right - new.left) / (old.right - old.left),
        new.top + (y - old.top) * (new.bottom - new.top) / (old.bottom - old.top),
    )


@dataclass(frozen=True)
class Dust:
    """The version of the camera's profile by which a frame was cleaned, and how many specks it lost."""

    profile: str
    specks: int


@dataclass(frozen=True, eq=False)
class Frame:
    """A photograph that is ready for the trunk."""

    name: str
    pixels: Pixels = field(repr=False)
    placement: Placement
    flaws: Flaws
    camera: CameraTags | None = None
    """What its file says of the camera. A frame that was not read from a photograph has none."""
    pending_quality: int | None = None
    """The WebP quality that `compressed` has yet to apply."""
    dust: Dust | None = None
    """This is None unless it was cleaned by a profile that knows of some dust."""


def frame(source: Source, framing: Framing) -> Frame:
    """Read and frame a photograph, or raise `UnreadableFileError`."""
    return compressed(uncompressed_frame(source, framing))


def compressed(framed: Frame) -> Frame:
    if framed.pending_quality is None:
        return framed
    pixels = recompress("WEBP", framed.pixels, framed.pending_quality)
    return replace(framed, pixels=pixels, pending_quality=None)


def uncompressed_frame(source: Source, framing: Framing) -> Frame:
    """Do all of `frame` but its last step, so that dust can be found and painted out before that."""
    photograph = read(source, at_least=2 * framing.side)
    try:
        return _frame_photograph(photograph, source, framing)
    except (cv2.error, ArithmeticError, LookupError, MemoryError, ValueError) as error:
        cause = f"no retina can be found in it ({type(error).__name__}); grade it by eye or retake it"
        raise UnreadableFileError(
            photograph.name, OUT_OF_MEMORY if is_out_of_memory(error) else cause
        ) from error


def _frame_photograph(photograph: Photograph, source: Source, framing: Framing) -> Frame:
    found = find_field(photograph.pixels)
    whole = photograph.pixels
    if photograph.reduced and max(whole[found.box.within(whole)].shape[:2]) < 1.5 * framing.side:
        whole = read(source).pixels  # Wide borders left the retina too few pixels at the reduced size.
    crop = whole[found.box.within(whole)]
    height, width = crop.shape[:2]
    shrinkage = max(height, width) / framing.side

    inner = _centred_box(width, height, framing.side)
    square = np.zeros((framing.side, framing.side, 3), np.uint8)
    window = square[inner.within(square)]
    size = window.shape[1::-1]
    window[:] = _resize(crop, *size)
    clutter = found.clutter[found.box.within(found.clutter)]
    if clutter.any():
        window[cv2.resize(clutter.view(np.uint8), size, interpolation=cv2.INTER_LINEAR) > 0] = 0

    flaws = replace(find_flaws(found, crop, square), wide_field=photograph.wide_field)
    # Shrinking averages away whatever compression the file had.
    needs_compression = framing.quality is not None and (shrinkage > 1.1 or has_grain(square))
    return Frame(
        photograph.name,
        square,
        Placement(_on_whole_pixels(found.box, whole), inner),
        flaws,
        photograph.camera or CameraTags(whole.shape[1], whole.shape[0]),
        framing.quality if needs_compression else None,
    )


def _on_whole_pixels(box: Box, pixels: Pixels) -> Box:
    """Return the box that `Box.within` really cuts out."""
    (rows, columns), (height, width) = box.within(pixels), pixels.shape[:2]
    return Box(columns.start / width, rows.start / height, columns.stop / width, rows.stop / height)


def _resize(crop: Pixels, width: int, height: int) -> Pixels:
    while crop.shape[0] >= 4 * height and crop.shape[1] >= 4 * width:  # Halving has a fast path in OpenCV.
        crop = np.asarray(cv2.resize(crop, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    shrinking = max(crop.shape[:2]) > max(height, width)
    return np.asarray(
        cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
    )


def _centred_box(width: int, height: int, side: int) -> Box:
    """Return the box that a picture fills when it is scaled to fit a square."""
    across, down = (max(1, round(length * side / max(width, height))) for length in (width, height))
    left, top = (side - across) // 2, (side - down) // 2
    return Box(left / side, top / side, (left + across) / side, (top + down) / side)
