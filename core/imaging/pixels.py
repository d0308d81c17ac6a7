"""The pixel type that the library passes around, and the limits on what it decodes."""

import threading
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An 8-bit sRGB picture of shape `(height, width, 3)`."""

MAX_PIXELS = 80_000_000
MAX_BYTES = 500_000_000
LARGE_PIXELS, LARGE_BYTES = 25_000_000, 50_000_000
"""Anything larger is decoded one at a time, so that memory does not grow with the number of cores."""
TOO_MANY_PIXELS = f"it has more than {MAX_PIXELS // 10**6} megapixels; export it at a smaller size"
_large_decode_lock = threading.RLock()


class RefusalError(Exception):
    """A file was refused. The message gives the cause and the fix, and `read` adds the file's name."""


def require_size(size: int) -> None:
    """Refuse a file that is empty or too large."""
    if size == 0:
        raise RefusalError("it is empty; copy or export it again")
    if size > MAX_BYTES:
        raise RefusalError(f"it is larger than {MAX_BYTES // 10**6} MB; export it as JPEG or PNG")


def require_one_picture(count: int) -> None:
    if count != 1:
        raise RefusalError(f"it holds {count} pictures; export one photograph per file")


def picture_size_guard(width: int, height: int) -> AbstractContextManager[object]:
    """Refuse a picture with too many pixels, or return the lock to hold while decoding it."""
    if width * height > MAX_PIXELS:
        raise RefusalError(TOO_MANY_PIXELS)
    return _large_decode_lock if width * height > LARGE_PIXELS else nullcontext()


def file_size_guard(size: int) -> AbstractContextManager[object]:
    """Refuse a file with too many bytes, or return the lock to hold while decoding it."""
    require_size(size)
    return _large_decode_lock if size > LARGE_BYTES else nullcontext()
