"""Find the ICC profile that a file embeds, or build the one that it only names."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image

D50_WHITE = (0.9642, 1.0, 0.8249)
JPEG_2000_PROFILE_BOX = re.compile(rb"(....)colr[\x02\x03]..", re.DOTALL)
EXIF_UNCALIBRATED, EXIF_ADOBE_RGB = 0xFFFF, "R03"


def matrix_profile(primaries: Sequence[Sequence[float]], tone_curve: Sequence[float]) -> bytes:
    """Build an ICC profile from the XYZ of red, green and blue under D50, and a curve `(g, a, b, c, d)`.

    The curve is ICC's parametric type 3: light is `(a x + b) ** g` from `x = d` up, and `c x` below that.
    """

    def fixed_point(numbers: Sequence[float]) -> bytes:
        return b"".join(struct.pack(">i", round(number * 2**16)) for number in numbers)

    tags = {b"wtpt": b"XYZ \0\0\0\0" + fixed_point(D50_WHITE)}
    for channel, xyz in zip((b"r", b"g", b"b"), primaries, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + fixed_point(xyz)
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + fixed_point(tone_curve)
    index, offset = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, value in tags.items():
        index += struct.pack(">4sII", name, offset, len(value))
        offset += len(value)
    header = struct.pack(
        ">I4xB3x12s12x4s28x12s48x", offset, 4, b"mntrRGB XYZ ", b"acsp", fixed_point(D50_WHITE)
    )
    return header + index + b"".join(tags.values())


NAMED_PROFILES = {
    "ADOBERGB": matrix_profile(
        [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)],
        (563 / 256, 1, 0, 0, 0),
    ),
    "ROMMRGB": matrix_profile(
        [(0.7977, 0.2880, 0.0), (0.1352, 0.7119, 0.0), (0.0313, 0.0001, 0.8249)], (1.8, 1, 0, 1 / 16, 1 / 32)
    ),
    "DISPLAYP3": matrix_profile(
        [(0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
        (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045),
    ),
}
"""The colour spaces other than sRGB that DICOM's Color Space tag (0028,2002) can name."""


def find_icc_profile(image: Image.Image, stream: BinaryIO) -> bytes | None:
    """Return the profile of a picture that Pillow has opened from `stream`, if it has one."""
    if embedded := image.info.get("icc_profile"):
        return bytes(embedded)
    if image.format == "JPEG2000":
        return _jpeg_2000_profile(stream)
    if image.format == "BMP":
        return _bmp_profile(stream)
    if image.format in ("JPEG", "MPO", "TIFF") and _exif_names_adobe_rgb(image):
        return NAMED_PROFILES["ADOBERGB"]
    return None


def _exif_names_adobe_rgb(image: Image.Image) -> bool:
    """Cameras set to Adobe RGB embed no profile, and say so with these two tags instead."""
    with suppress(SyntaxError, struct.error, KeyError):  # EXIF is malformed, or has no such section.
        exif = image.getexif()
        return (
            exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == EXIF_UNCALIBRATED
            and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == EXIF_ADOBE_RGB
        )
    return False


def _jpeg_2000_profile(stream: BinaryIO) -> bytes | None:
    stream.seek(0)
    box = JPEG_2000_PROFILE_BOX.search(stream.read(4096).partition(b"jp2c")[0])
    if box is None:
        return None
    stream.seek(box.end())
    return stream.read(int.from_bytes(box[1]) - len(box[0]))


def _bmp_profile(stream: BinaryIO) -> bytes | None:
    """Only a version 5 header, which follows the 14 bytes of the file header, can point to a profile."""
    stream.seek(14)
    header_size, kind, offset, size = struct.unpack("<I52x4s52xII", stream.read(120).ljust(120))
    if header_size != 124 or kind != b"DEBM":
        return None
    stream.seek(14 + offset)
    return stream.read(size)
