"""Decode JPEG strictly. Pillow silently fills in damaged parts, which would erase their lesions."""

import re
from typing import BinaryIO

import numpy as np
import simplejpeg
from PIL import Image

from posterior_pole.imaging.pixels import Pixels

START, END = b"\xff\xd8", b"\xff\xd9"
SEQUENTIAL, JFIF, SCAN = (0xC0, 0xC1), 0xE0, 0xDA
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)


def decode_jpeg(image: Image.Image, stream: BinaryIO, at_least: int | None) -> tuple[Pixels, bool]:
    """Return the RGB pixels, not yet turned upright, and whether they were decoded at a reduced size."""
    size = image.size
    if at_least and getattr(image, "quantization", None):  # Lossless JPEG has none, and cannot be reduced.
        image.draft("RGB", (at_least, at_least))
    stream.seek(0)
    header, scans = _normalise_header(stream.read())
    if image.info.get("progressive") and not _has_every_scan(scans):
        raise ValueError("its last scans are missing")
    try:
        pixels = simplejpeg.decode_jpeg(header + scans, min_width=image.width, min_height=image.height)
    except ValueError as error:
        if not _is_padding(str(error), scans):
            raise
        pixels = np.asarray(image.convert("RGB"))
    return pixels, image.size != size


def states_colour_space(image: Image.Image) -> bool:
    """Return whether a JPEG's header shows it to be YCbCr or RGB, by a marker or by its components."""
    components = getattr(image, "layer", [])
    named_rgb = bytes(component[0] for component in components) == b"RGB"
    subsampled = len({component[1:3] for component in components}) > 1
    return "jfif" in image.info or "adobe_transform" in image.info or named_rgb or subsampled


def _normalise_header(content: bytes) -> tuple[bytes, bytes]:
    """Return the header, with its harmless faults corrected, and the scans.

    The decoder stops at its first warning, so a harmless one would hide any damage after it.
    """
    header, position, sequential = [START], len(START), False
    while found := _SEGMENT.search(content, position):  # Searching skips any stray bytes.
        kind, position = found[1][0], found.start(2) + int.from_bytes(found[2])
        segment, sequential = content[found.start() : position], sequential or kind in SEQUENTIAL
        if kind == SCAN:
            # A sequential scan has no use for its last three fields, and some phones leave them 0.
            scans = (segment[:-3] + b"\0\x3f\0" if sequential else segment) + content[position:]
            return b"".join(header), scans
        is_jfif = kind == JFIF and segment[4:9] == b"JFIF\0"
        header.append(segment[:9] + b"\1" + segment[10:] if is_jfif else segment)
    raise ValueError("it has no picture data")


def _is_padding(warning: str, scans: bytes) -> bool:
    """Tell padding (a few spare bytes, or zeros that the decoder did not use) from damage."""
    found = re.search(r"(\d+) extraneous bytes before marker 0xd9", warning)
    data = scans.partition(END)[0]
    zeros = len(data) - len(data.rstrip(b"\0"))
    return found is not None and (max(int(found[1]), zeros) < 100 or 0 <= zeros - int(found[1]) <= 12)


def _has_every_scan(scans: bytes) -> bool:
    """Check that every luminance coefficient is complete. Without its last scans, a picture is blurred."""
    complete, luminance = set[int](), scans[5]
    for found in re.finditer(rb"\xff\xda\0(.)", scans.partition(END)[0], re.DOTALL):
        *components, first, last, bits = scans[found.end() + 1 : found.end() + found[1][0] - 2]
        if luminance in components[::2] and bits & 0xF == 0:
            complete.update(range(first, last + 1))
    return len(complete) == 64
