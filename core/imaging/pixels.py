"""The pixel type that the library passes around, and the limits on what it decodes."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""RGB, `(height, width, 3)`."""

MAX_PIXELS = 80_000_000
MAX_BYTES = 500_000_000


class RefusalError(Exception):
    """A decoder's cause and fix, to which `read` adds the file's name."""


def require_size(size: int) -> None:
    if size == 0:
        raise RefusalError("it is empty; copy or export it again")
    if size > MAX_BYTES:
        raise RefusalError(f"it is larger than {MAX_BYTES // 10**6} MB; export it as JPEG or PNG")


def require_one_picture(width: int, height: int, frames: int) -> None:
    """Refuse, from the header alone, what should not be decoded."""
    if frames != 1:
        raise RefusalError(f"it holds {frames} pictures; export one photograph per file")
    if width * height > MAX_PIXELS:
        raise too_many_pixels()


def too_many_pixels() -> RefusalError:
    return RefusalError(f"it has more than {MAX_PIXELS // 10**6} megapixels; export it at a smaller size")


def to_eight_bits(samples: NDArray[np.integer], depth: int) -> Pixels:
    """Scale samples stored in `depth` bits to 0-255.

    Cameras store 10, 12 or 14 bits in 16 without saying so, so the smallest of the usual
    depths that holds the picture is taken as the true one. Hot pixels and white text do not count.
    """
    if depth > 8:
        some = samples[::3, ::3]
        brightest = np.percentile(np.where(some < 2**depth - 1, some, 0), 99.9)
        depth = next((bits for bits in (8, 10, 12, 14) if bits < depth and brightest < 2**bits), depth)
    if depth == 8:
        return samples.clip(0, 255).astype(np.uint8)
    scaled = samples.astype(np.float32)
    scaled *= 255 / (2**depth - 1)
    return scaled.round(out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
