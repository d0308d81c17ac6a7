"""Read a file as a photograph, whatever its name says it is."""

import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io.camera_tags import CameraTags
from posterior_pole.imaging.io.colour import correct_mislabelled_ycbcr, to_srgb
from posterior_pole.imaging.io.decoded import Decoded
from posterior_pole.imaging.io.in_memory import InMemory, as_tiff
from posterior_pole.imaging.io.raster import decode_raster
from posterior_pole.imaging.pixels import Pixels, RefusalError, file_size_guard, picture_size_guard

OUT_OF_MEMORY = "the computer ran out of memory for it; close other programs and try again"
_OUT_OF_MEMORY_MESSAGES = re.compile(
    "insufficient memory|out of memory|cannot allocate memory|bad_alloc", re.I
)


@dataclass(frozen=True)
class Upload:
    """A file held in memory."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True, eq=False)
class Photograph:
    """A decoded photograph, upright and in sRGB."""

    pixels: Pixels = field(repr=False)
    name: str = "photograph"
    reduced: bool = False
    """It was decoded at a reduced size, so its file holds more pixels."""
    wide_field: bool = False
    """Its DICOM tags say that it takes in more of the retina than a standard fundus camera does."""
    camera: CameraTags | None = None

    def __post_init__(self) -> None:
        shape, dtype = self.pixels.shape, self.pixels.dtype
        if len(shape) != 3 or shape[2] != 3 or 0 in shape or dtype != np.uint8:
            raise UnreadableFileError(
                self.name, f"its pixels are {dtype} of shape {shape}; pass RGB as uint8 (height, width, 3)"
            )


Source = str | os.PathLike[str] | Upload | Photograph | InMemory


def is_one_source(sources: object) -> bool:
    """Tell one photograph from many. An array of four dimensions is a stack of photographs."""
    if isinstance(sources, np.ndarray):
        return sources.ndim in (2, 3)
    return isinstance(sources, str | os.PathLike | Upload | Photograph | InMemory)


def name_of(source: Source) -> str:
    """Return a source's path or name. A PIL image has that of the file that it was opened from, if any."""
    if isinstance(source, Upload | Photograph):
        return source.name
    if isinstance(source, InMemory):
        return os.fsdecode(getattr(source, "filename", "")) or Photograph.name
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    raise TypeError(
        f"got {type(source).__name__}; pass a path, a PIL image, an array, or Upload(name, content)"
    )


def read(source: Source, at_least: int | None = None) -> Photograph:
    """Decode a photograph, or raise `UnreadableFileError`.

    With `at_least`, a JPEG is decoded at a half, quarter or eighth of its size, which is
    several times quicker, as long as both sides keep that many pixels.
    """
    if isinstance(source, Photograph):
        return source
    name = name_of(source)
    try:
        with open_source(source) as stream, file_size_guard(stream.seek(0, io.SEEK_END)):
            decoded = _decode(stream, at_least)
            with picture_size_guard(*decoded.pixels.shape[:2]):
                pixels = to_srgb(correct_mislabelled_ycbcr(decoded.pixels), decoded.icc_profile)
    except RefusalError as refusal:
        raise UnreadableFileError(name, str(refusal)) from None
    except Exception as error:  # Decoders raise all manner of errors on damaged data.
        if is_out_of_memory(error):
            raise UnreadableFileError(name, OUT_OF_MEMORY) from error
        detail = " ".join(str(error).split())[:160]
        raise UnreadableFileError(
            name, f"it is damaged or cut short ({detail}); copy or export it again"
        ) from error
    return Photograph(pixels, name, decoded.reduced, decoded.wide_field, decoded.camera)


def is_out_of_memory(error: Exception) -> bool:
    """Recognise a failed allocation, which OpenCV, libjpeg and Pillow report as errors of their own."""
    return isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY_MESSAGES.search(str(error)))


def open_source(source: str | os.PathLike[str] | Upload | InMemory) -> BinaryIO:
    if isinstance(source, InMemory):
        return as_tiff(source)
    if isinstance(source, Upload):
        return io.BytesIO(source.content)
    path = Path(source)
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):  # Opening a pipe would wait for ever.
            raise RefusalError("it is not a regular file; give the path of a photograph")
        return path.open("rb")
    except OSError as error:
        raise RefusalError(cannot_be_opened(error)) from None


def cannot_be_opened(error: OSError) -> str:
    return f"it cannot be opened ({error.strerror}); check the path and its permissions"


def is_dicom(stream: BinaryIO) -> bool:
    """Look for the DICOM preamble, and leave the stream at its start."""
    stream.seek(128)
    mark = stream.read(4)
    stream.seek(0)
    return mark == b"DICM"


def _decode(stream: BinaryIO, at_least: int | None) -> Decoded:
    if is_dicom(stream):
        from posterior_pole.imaging.io.dicom import decode_dicom  # pydicom is slow to import.

        return decode_dicom(stream, at_least)
    return decode_raster(stream, at_least)
