"""Read what a file's EXIF or DICOM tags say of the camera that took it."""

import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

if TYPE_CHECKING:
    from pydicom import Dataset

LONGEST_TAG = 64


@dataclass(frozen=True)
class CameraTags:
    """The picture's full size as the file stores it, its EXIF orientation, and the camera's name."""

    width: int
    height: int
    orientation: int = 1
    device: str = ""
    serial: str = ""


def dicom_camera(dataset: Dataset) -> CameraTags:
    device = _device(dataset.get("Manufacturer"), dataset.get("ManufacturerModelName"))
    return CameraTags(dataset.Columns, dataset.Rows, 1, device, _text(dataset.get("DeviceSerialNumber")))


def exif_camera(image: Image.Image, size: tuple[int, int]) -> CameraTags:
    """Return the tags of a picture that had this size when it was opened. Malformed ones are ignored."""
    width, height = size
    orientation, device, serial = 1, "", ""
    with suppress(SyntaxError, struct.error, OSError, KeyError, TypeError, ValueError):
        exif = Image.Image.getexif(image)  # A PNG's own method would decode the picture to look for more.
        if image.format == "TIFF":  # Pillow gives its size after turning it.
            width, height = exif[Tag.ImageWidth], exif[Tag.ImageLength]
        if exif.get(Tag.Orientation) in range(1, 9):
            orientation = int(exif[Tag.Orientation])
        device = _device(exif.get(Tag.Make), exif.get(Tag.Model))
        serial = _text(exif.get_ifd(IFD.Exif).get(Tag.BodySerialNumber))
    return CameraTags(width, height, orientation, device, serial)


def _device(make: object, model: object) -> str:
    """Join a make and a model, unless the model starts with the make's name, as many do."""
    maker, name = _text(make), _text(model)
    if name.casefold().startswith(maker.casefold().partition(" ")[0]):
        return name
    return f"{maker} {name}".strip()


def _text(value: object) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in str(value or ""))
    return " ".join(printable.split())[:LONGEST_TAG]
