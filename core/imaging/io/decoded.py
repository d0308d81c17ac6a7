"""What every decoder returns."""

from dataclasses import dataclass

from posterior_pole.imaging.io.camera_tags import CameraTags
from posterior_pole.imaging.pixels import Pixels


@dataclass(frozen=True, eq=False)
class Decoded:
    """Upright 8-bit pixels, still in the file's own colour space."""

    pixels: Pixels
    icc_profile: bytes | None = None
    reduced: bool = False
    wide_field: bool = False
    camera: CameraTags | None = None
