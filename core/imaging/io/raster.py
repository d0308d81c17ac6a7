"""Decode ordinary picture formats."""

import re
import struct
from contextlib import suppress
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from posterior_pole.imaging.io.jpeg import END, decode_jpeg
from posterior_pole.imaging.pixels import (
    Pixels,
    RefusalError,
    room_for_picture,
    to_eight_bits,
    too_many_pixels,
)

# Pillow knows formats that run other programs, such as EPS; none of those holds a photograph.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM", "GIF")
JPEG_2000_START, JPEG_2000_DATA = b"\xff\x4f\xff\x51", b"\xff\x93"
SAYS_SYCC = re.compile(rb"colr\x01..\0\0\0\x12", re.DOTALL)
"""A JPEG 2000 file's colour box. OpenCV converts sYCC as if it were YUV, which shifts every colour."""


def decode_raster(stream: BinaryIO, at_least: int | None) -> tuple[Pixels, bool]:
    """The upright RGB pixels, and whether they are smaller than the file's."""
    image = open_raster(stream)
    with room_for_picture(*image.size, frames=_photographs_in(image)):
        if image.format == "JPEG2000":
            require_end_of_jpeg_2000(stream)
        if _may_be_deep(image, stream):
            return _decode_deep(image, stream), False
        if image.format not in ("JPEG", "MPO"):
            return _upright(_on_black(image), image), False
        pixels, reduced = decode_jpeg(image, stream, at_least)
        return _upright(pixels, image), reduced


def open_raster(stream: BinaryIO) -> ImageFile.ImageFile:
    """Only its header is read."""
    try:
        return Image.open(stream, formats=FORMATS)
    except UnidentifiedImageError:
        raise RefusalError("it is not a picture in a known format; export it as JPEG or PNG") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_many_pixels() from None


def require_end_of_jpeg_2000(stream: BinaryIO) -> None:
    """Its first tenth alone decodes as a whole, soft picture."""
    stream.seek(0)
    content = stream.read()
    if content.rfind(END) < content.find(JPEG_2000_DATA, content.find(JPEG_2000_START)):
        raise ValueError("its JPEG 2000 data has no end")


def _upright(pixels: Pixels, image: Image.Image) -> Pixels:
    """Ask after decoding: Pillow turns a TIFF as it loads it, and then drops the tag."""
    orientation = 1
    with suppress(SyntaxError, struct.error):  # Malformed EXIF, which no viewer follows either.
        orientation = image.getexif().get(Tag.Orientation, 1)
    if orientation == 1:
        return pixels
    tagged = Image.fromarray(pixels)
    tagged.getexif()[Tag.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(tagged))


def _photographs_in(image: ImageFile.ImageFile) -> int:
    if image.format == "MPO":  # A camera's JPEG, followed by its previews.
        return 1
    frames: int = getattr(image, "n_frames", 1)
    if image.format != "TIFF" or frames == 1:
        return frames
    previews = 0
    for page in range(1, frames):
        image.seek(page)
        previews += image.getexif().get(Tag.NewSubfileType, 0) & 1
    image.seek(0)
    return frames - previews


def _may_be_deep(image: ImageFile.ImageFile, stream: BinaryIO) -> bool:
    """Pillow keeps only the high byte of 16-bit colour, and clips 16-bit grey to white."""
    match image.format:
        case "TIFF":
            return bool(np.max(image.getexif().get(Tag.BitsPerSample, 1)) > 8)
        case "PNG":
            return any(";16" in str(tile.args) for tile in image.tile)
        case "JPEG2000":
            stream.seek(0)
            return not (image.has_transparency_data or SAYS_SYCC.search(stream.read(4096)))
        case _:
            return image.format == "PPM"


def _decode_deep(image: Image.Image, stream: BinaryIO) -> Pixels:
    if image.mode == "F":
        raise RefusalError("its samples are floating-point; export it with 8 or 16 bits")
    if image.format == "TIFF" and image.getexif().get(Tag.PlanarConfiguration) == 2 and image.mode[0] != "I":
        # Pillow and OpenCV both return stripes for these.
        raise RefusalError("its 16-bit colours are stored per channel; save it interleaved, or as PNG")
    stream.seek(0)
    samples = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if samples is None:
        raise ValueError("its pixels cannot be decoded")
    pixels = to_eight_bits(np.asarray(samples), 8 * samples.itemsize)
    if "A" not in image.getbands():
        return pixels
    # Only as a mask: its true depth is unknown, and a fourth sample that is all zero is padding.
    shown = _upright(np.asarray(image.getchannel("A")), image) > 0
    return np.asarray(pixels * shown[..., None]) if shown.any() else pixels


def _on_black(image: Image.Image) -> Pixels:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
