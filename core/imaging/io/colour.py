"""Convert decoded pixels to sRGB, the colour space that the models were trained in."""

import io
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from posterior_pole.imaging.pixels import Pixels, RefusalError

_TEST_COLOURS = np.mgrid[0:256:17, 0:256:17, 0:256:17].reshape(3, 1, -1).T.astype(np.uint8)
_PROFILE_COLOUR_SPACE = slice(16, 20)


def to_srgb(pixels: Pixels, icc_profile: bytes | None) -> Pixels:
    """Apply an RGB profile. Pixels with no profile, or with an sRGB one, are returned untouched."""
    transform = srgb_transform(icc_profile, "RGB")
    return np.asarray(transform.apply(Image.fromarray(pixels))) if transform else pixels


@lru_cache(maxsize=8)
def srgb_transform(icc_profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return the transform from a profile to sRGB for "RGB" or "CMYK" pixels, or None if none is needed."""
    if not icc_profile:
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        if icc_profile[_PROFILE_COLOUR_SPACE].strip() != mode.encode():
            return None  # It describes other channels, as a greyscale profile does.
        transform: ImageCms.ImageCmsTransform = ImageCms.buildTransform(
            source,
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            # Threads share the transform, so it must not cache its last pixel.
            ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.NOCACHE,
        )
    except OSError, ImageCms.PyCMSError:
        raise RefusalError(
            "its colour profile is damaged, so its colours are unknown; export it again as sRGB"
        ) from None
    return None if mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    """Return whether the source profile is sRGB, whose many versions differ in name and in rounding."""
    converted = np.asarray(transform.apply(Image.fromarray(_TEST_COLOURS)), int)
    return bool(np.abs(converted - _TEST_COLOURS).mean() < 1)


def correct_mislabelled_ycbcr(pixels: Pixels) -> Pixels:
    """Convert YCbCr samples that their file calls RGB, and return any others untouched.

    A black or white surround gives them away: in YCbCr its second and third channels are both 128.
    """
    corners = pixels[np.ix_([0, -1], [0, -1])].reshape(-1, 3).astype(int)
    neutral = (np.abs(corners[:, 1:] - 128).max(axis=1) <= 4) & (np.abs(corners[:, 0] - 128) > 64)
    # A true RGB retina on a teal page has little blue, while no retina has a low Cr.
    if neutral.sum() < 3 or np.percentile(pixels[::16, ::16, 2], 5) < 100:
        return pixels
    return np.asarray(cv2.cvtColor(np.ascontiguousarray(pixels[..., [0, 2, 1]]), cv2.COLOR_YCrCb2RGB))
