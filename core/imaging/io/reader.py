"""Read a file as a photograph, whatever its name says it is."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io.raster import decode_raster
from posterior_pole.imaging.pixels import Pixels, RefusalError, room_for_file


@dataclass(frozen=True)
class Upload:
    """A file held in memory."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True, eq=False)
class Photograph:
    """Decoded, upright pixels. `reduced` says that the file holds a larger picture."""

    pixels: Pixels = field(repr=False)
    name: str = "photograph"
    reduced: bool = False

    def __post_init__(self) -> None:
        shape, dtype = self.pixels.shape, self.pixels.dtype
        if len(shape) != 3 or shape[2] != 3 or 0 in shape or dtype != np.uint8:
            raise UnreadableFileError(
                self.name, f"its pixels are {dtype} of shape {shape}; pass RGB as uint8 (height, width, 3)"
            )


Source = str | os.PathLike[str] | Upload | Photograph


def read(source: Source, at_least: int | None = None) -> Photograph:
    """Decode a photograph, or raise `UnreadableFileError`.

    With `at_least`, a JPEG is decoded at a half, quarter or eighth of its size, which is
    several times quicker, as long as both sides keep that many pixels.
    """
    if isinstance(source, Photograph):
        return source
    if not isinstance(source, str | os.PathLike | Upload):
        raise TypeError(
            f"got {type(source).__name__}; pass a path, Upload(name, content) or Photograph(pixels)"
        )
    name = source.name if isinstance(source, Upload) else os.fspath(source)
    try:
        with _open(source) as stream:
            pixels, reduced = _decode(stream, at_least)
    except RefusalError as refusal:
        raise UnreadableFileError(name, str(refusal)) from None
    except Exception as error:  # Decoders raise all manner of errors on damaged data.
        detail = " ".join(str(error).split())[:160]
        raise UnreadableFileError(
            name, f"it is damaged or cut short ({detail}); copy or export it again"
        ) from error
    return Photograph(pixels, name, reduced)


def _open(source: str | os.PathLike[str] | Upload) -> BinaryIO:
    if isinstance(source, Upload):
        return io.BytesIO(source.content)
    path = Path(source)
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):  # Opening a pipe would wait for ever.
            raise RefusalError("it is not a regular file; give the path of a photograph")
        return path.open("rb")
    except OSError as error:
        raise RefusalError(
            f"it cannot be opened ({error.strerror}); check the path and its permissions"
        ) from None


def is_dicom(stream: BinaryIO) -> bool:
    """Leaves the stream at its start."""
    stream.seek(128)
    mark = stream.read(4)
    stream.seek(0)
    return mark == b"DICM"


def _decode(stream: BinaryIO, at_least: int | None) -> tuple[Pixels, bool]:
    with room_for_file(stream.seek(0, io.SEEK_END)):
        if is_dicom(stream):
            from posterior_pole.imaging.io.dicom import decode_dicom  # pydicom is slow to import.

            return decode_dicom(stream, at_least)
        return decode_raster(stream, at_least)
