"""Decode every supported picture format other than DICOM."""

import re
import struct
from contextlib import suppress
from typing import BinaryIO, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from posterior_pole.imaging.io.bit_depth import WHITE_16_BIT, estimate_white_level, to_eight_bits
from posterior_pole.imaging.io.camera_tags import exif_camera
from posterior_pole.imaging.io.colour import srgb_transform
from posterior_pole.imaging.io.decoded import Decoded
from posterior_pole.imaging.io.icc_profiles import find_icc_profile
from posterior_pole.imaging.io.jpeg import END, decode_jpeg
from posterior_pole.imaging.io.tiff import with_photograph_first
from posterior_pole.imaging.pixels import (
    TOO_MANY_PIXELS,
    Pixels,
    RefusalError,
    picture_size_guard,
    require_one_picture,
)

# Pillow knows formats that run other programs, such as EPS; none of those holds a photograph.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "JPEG2000", "PPM", "GIF")
JPEG_2000_START, JPEG_2000_DATA = b"\xff\x4f\xff\x51", b"\xff\x93"
JPEG_2000_SYCC_BOX = re.compile(rb"colr\x01..\0\0\0\x12", re.DOTALL)
HEIC_START, ZIP_START = re.compile(rb"....ftyp(?:he[iv][cxms]|mif1|msf1)", re.DOTALL), b"PK\x03\x04"


def decode_raster(stream: BinaryIO, at_least: int | None) -> Decoded:
    reordered = with_photograph_first(stream)
    image = open_raster(reordered)
    if image.format not in ("MPO", "TIFF"):  # Their other frames are previews.
        require_one_picture(getattr(image, "n_frames", 1))
    profile = find_icc_profile(image, reordered)
    if reordered is not stream:  # The preview's page may hold the tags that describe the whole file.
        profile = profile or find_icc_profile(open_raster(stream), stream)
    size = image.size
    # Decoding drops a TIFF's orientation, but finds the tags that a PNG may have after its pixels.
    camera = exif_camera(image, size) if image.format == "TIFF" else None
    with picture_size_guard(*size):
        pixels, reduced = _decode_pixels(image, reordered, profile, at_least)
    return Decoded(pixels, profile, reduced, camera=camera or exif_camera(image, size))


def open_raster(stream: BinaryIO) -> ImageFile.ImageFile:
    """Read a picture's header, without decoding its pixels."""
    try:
        return Image.open(stream, formats=FORMATS)
    except UnidentifiedImageError:
        raise RefusalError(_why_unknown(stream)) from None
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise RefusalError(TOO_MANY_PIXELS) from None


def _why_unknown(stream: BinaryIO) -> str:
    stream.seek(0)
    start = stream.read(12)
    if HEIC_START.match(start):
        return "it is HEIC, which is not read; export it as JPEG, or set the phone's camera to save JPEG"
    if start.startswith(ZIP_START):
        return "it is a zip or a document, and not a picture; unpack the photographs from it"
    return "it is not a picture in a known format; export it as JPEG or PNG"


def require_end_of_jpeg_2000(stream: BinaryIO) -> None:
    """Refuse truncated JPEG 2000 data, which would otherwise decode as a whole but blurred picture."""
    stream.seek(0)
    content = stream.read()
    if content.rfind(END) < content.find(JPEG_2000_DATA, content.find(JPEG_2000_START)):
        raise ValueError("its JPEG 2000 data has no end")


def _decode_pixels(
    image: ImageFile.ImageFile, stream: BinaryIO, profile: bytes | None, at_least: int | None
) -> tuple[Pixels, bool]:
    """Return the upright pixels, and whether they were decoded at a reduced size."""
    if image.format == "JPEG2000":
        require_end_of_jpeg_2000(stream)
    if _may_exceed_eight_bits(image, stream):
        return _decode_high_bit_depth(image, stream, profile), False
    if image.format not in ("JPEG", "MPO"):
        return _upright(_to_rgb(image, profile), image), False
    pixels, reduced = decode_jpeg(image, stream, at_least)
    if image.mode == "CMYK" and profile:  # The strict decoder has checked the data, but knows no inks.
        pixels = _to_rgb(image, profile)
    return _upright(pixels, image), reduced


def _to_rgb(image: Image.Image, profile: bytes | None) -> Pixels:
    """Decode with Pillow, converting CMYK through its profile and making transparent parts black."""
    if image.mode == "CMYK" and (transform := srgb_transform(profile, "CMYK")):
        image = transform.apply(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _upright(pixels: Pixels, image: Image.Image) -> Pixels:
    """Apply the EXIF orientation. Call this after decoding, since Pillow turns a TIFF as it loads it."""
    orientation = 1
    with suppress(SyntaxError, struct.error):  # Viewers ignore malformed EXIF too.
        orientation = image.getexif().get(Tag.Orientation, 1)
    if orientation == 1:
        return pixels
    tagged = Image.fromarray(pixels)
    tagged.getexif()[Tag.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(tagged))


def _may_exceed_eight_bits(image: ImageFile.ImageFile, stream: BinaryIO) -> bool:
    match image.format:
        case "TIFF":
            return bool(np.max(image.getexif().get(Tag.BitsPerSample, 1)) > 8)
        case "PNG":
            return any(";16" in str(tile.args) for tile in image.tile)
        case "JPEG2000":
            stream.seek(0)
            # sYCC is left to Pillow, because OpenCV converts it as YUV, which shifts every colour.
            return not (image.has_transparency_data or JPEG_2000_SYCC_BOX.search(stream.read(4096)))
        case _:
            return image.format == "PPM"


def _decode_high_bit_depth(image: ImageFile.ImageFile, stream: BinaryIO, profile: bytes | None) -> Pixels:
    """Decode with OpenCV, since Pillow keeps only the high byte of 16-bit colour and clips 16-bit grey."""
    if image.mode == "F":
        raise RefusalError("its samples are floating-point; export it with 8 or 16 bits")
    if image.format == "TIFF" and image.getexif().get(Tag.PlanarConfiguration) == 2 and image.mode[0] != "I":
        # Pillow and OpenCV both return stripes for these.
        raise RefusalError("its 16-bit colours are stored per channel; save it interleaved, or as PNG")
    stream.seek(0)
    content = stream.read()
    decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if decoded is None:
        raise ValueError("its pixels cannot be decoded")
    samples, white_level = cast(NDArray[np.integer], decoded), 255
    if samples.itemsize > 1:
        white_level = _stated_white_level(image, content, profile) or estimate_white_level(samples)
    pixels = to_eight_bits(samples, white_level)
    if "A" not in image.getbands():
        return pixels
    # Alpha serves only as a mask, since its depth is unknown. If it is all zero, it is padding.
    opaque = _upright(np.asarray(image.getchannel("A")), image) > 0
    return np.asarray(pixels * opaque[..., None]) if opaque.any() else pixels


def _stated_white_level(image: ImageFile.ImageFile, content: bytes, profile: bytes | None) -> int | None:
    """Return the white level that a file states or its colour profile implies, or None if it is unknown."""
    level = WHITE_16_BIT
    if image.format == "TIFF":
        level = int(np.max(image.getexif().get(Tag.MaxSampleValue, level)))
    elif image.format == "JPEG2000":
        level = (2 << (content[content.index(JPEG_2000_START) + 42] & 0x7F)) - 1  # The SIZ marker's depth.
    elif image.format == "PPM":
        level = int(re.sub(rb"#.*", b"", content[:4096]).split()[3])
    if 255 < level < WHITE_16_BIT:
        return level
    return WHITE_16_BIT if profile else None  # A colour profile describes the whole range of the samples.
