"""Decode ordinary picture formats."""

from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from posterior_pole.imaging.pixels import (
    Pixels,
    RefusalError,
    require_one_picture,
    to_eight_bits,
    too_many_pixels,
)

# Pillow knows formats that run other programs, such as EPS; none of those holds a photograph.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM", "GIF")


def decode_raster(stream: BinaryIO, at_least: int | None) -> tuple[Pixels, bool]:
    """The upright RGB pixels, and whether they are smaller than the file's."""
    try:
        image = Image.open(stream, formats=FORMATS)
    except UnidentifiedImageError:
        raise RefusalError(
            "it is not a picture in a known format; export it as JPEG, PNG, TIFF or DICOM"
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_many_pixels() from None
    require_one_picture(*image.size, frames=_photographs_in(image))
    size = image.size
    if at_least:
        image.draft("RGB", (at_least, at_least))
    reduced = image.size != size
    if _is_deep(image):
        return _decode_deep(stream), reduced
    ImageOps.exif_transpose(image, in_place=True)
    return _on_black(image), reduced


def _photographs_in(image: ImageFile.ImageFile) -> int:
    if image.format == "MPO":  # A camera's JPEG, followed by its previews.
        return 1
    frames: int = getattr(image, "n_frames", 1)
    if image.format != "TIFF" or frames == 1:
        return frames
    previews = 0
    for page in range(1, frames):
        image.seek(page)
        previews += image.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
    image.seek(0)
    return frames - previews


def _is_deep(image: ImageFile.ImageFile) -> bool:
    """Pillow keeps only the high byte of 16-bit colour, and clips 16-bit grey to white."""
    return image.mode.startswith("I") or (
        image.format in ("PNG", "TIFF") and any(";16" in str(tile.args) for tile in image.tile)
    )


def _decode_deep(stream: BinaryIO) -> Pixels:
    stream.seek(0)
    samples = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if samples is None:
        raise ValueError("its 16-bit data cannot be decoded")
    return to_eight_bits(np.asarray(samples, np.uint16), 16)


def _on_black(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
