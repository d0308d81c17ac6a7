"""Save a PIL image or an array without loss, so that it is read by the same rules as a file."""

import io
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag

from posterior_pole.imaging.io.bit_depth import estimate_white_level, to_eight_bits
from posterior_pole.imaging.pixels import RefusalError, picture_size_guard

InMemory = Image.Image | np.ndarray
KEPT_TAGS = (Tag.Orientation, Tag.Make, Tag.Model)
_saving = threading.Lock()
"""One image may stand in a batch twice, and Pillow cannot load or save it on two threads."""


def as_tiff(picture: InMemory) -> io.BytesIO:
    image, stream, tags = _as_image(picture), io.BytesIO(), Image.Exif()
    with picture_size_guard(*image.size), _saving:
        image.load()
        tags.update({tag: value for tag, value in image.getexif().items() if tag in KEPT_TAGS})
        image.save(stream, "TIFF", compression="raw", exif=tags, icc_profile=image.info.get("icc_profile"))
    return stream


def _as_image(picture: InMemory) -> Image.Image:
    if isinstance(picture, Image.Image):
        return picture
    samples = np.dstack([picture] * 3) if picture.ndim == 2 else picture
    if samples.ndim != 3 or samples.shape[2] not in (3, 4) or not samples.size:
        raise RefusalError(f"its shape is {picture.shape}; pass RGB as (height, width, 3)")
    with picture_size_guard(*samples.shape[:2]):
        return Image.fromarray(_as_bytes(samples))


def _as_bytes(samples: NDArray[Any]) -> NDArray[np.uint8]:
    """Take floats to run from 0 to 1, as Matplotlib and scikit-image do."""
    if samples.dtype == np.uint16:
        words = samples.astype(np.uint16, copy=False)
        return to_eight_bits(words, estimate_white_level(words))
    if samples.dtype.kind == "f" and 0 <= samples.min() <= samples.max() <= 1:
        return np.rint(255 * samples.astype(np.float32)).astype(np.uint8)
    if samples.dtype.kind in "iu" and 0 <= samples.min() <= samples.max() <= 255:
        return samples.astype(np.uint8, copy=False)
    raise RefusalError(
        f"its values are {samples.dtype} from {samples.min()} to {samples.max()}; "
        "pass uint8, uint16, or floats from 0 to 1"
    )
