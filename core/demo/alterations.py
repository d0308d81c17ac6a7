"""Alter a framed photograph as the speaker asks."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.demo.dust import with_dust
from posterior_pole.demo.lesions import Point, with_lesions
from posterior_pole.imaging import degrade
from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.pixels import Pixels

MOST_LESIONS = 2.0
"""The slider ends at this many times a typical diseased eye's lesions."""
MAX_NOISE, MAX_BLUR = 40, 5
"""These are deviations in grey levels and in pixels, at the size at which the model sees a photograph."""
MIN_BRIGHTNESS, MAX_HAZE, MAX_HAZE_BLUR = 0.08, 0.7, 3.2
LESION_POSITIONS = ((0.7, 0.33), (0.62, 0.74), (0.36, 0.76), (0.38, 0.22))


@dataclass(frozen=True)
class Alterations:
    """The strength of each change to the photograph, from 0 to 1, and where the lesions are centred."""

    lesions: float = 0.0
    noise: float = 0.0
    blur: float = 0.0
    darkness: float = 0.0
    haze: float = 0.0
    around: Point = LESION_POSITIONS[0]
    dust: bool = False
    profile: bool = False
    """The camera's profile changes no pixel that the room sees, but has the model leave the dust out."""

    @property
    def names(self) -> list[str]:
        return [
            name for name in ("lesions", "noise", "blur", "darkness", "haze", "dust") if getattr(self, name)
        ]

    @property
    def undamaged(self) -> Alterations:
        """Return the same eye, as a clean camera would take it through a clear lens."""
        return Alterations(lesions=self.lesions, around=self.around)


def altered(framed: Pixels, alterations: Alterations, disc: Point | None = None) -> Pixels:
    """Apply the changes in the order of retina, lens, flash and sensor. The surround stays black."""
    scale = len(framed) / Framing().side
    pixels = with_lesions(framed, alterations.around, MOST_LESIONS * alterations.lesions, disc=disc)
    pixels = degrade.haze(pixels, MAX_HAZE * math.sqrt(alterations.haze))
    # A cloudy lens blurs the retina as well as veiling it.
    if blur := math.hypot(MAX_BLUR * alterations.blur, MAX_HAZE_BLUR * alterations.haze):
        pixels = degrade.defocus(pixels, scale * blur)
    pixels = degrade.darken(pixels, MIN_BRIGHTNESS**alterations.darkness)
    if alterations.dust:
        pixels = with_dust(pixels)
    if alterations.noise:
        grain = _grain(len(framed))
        pixels = np.asarray(
            cv2.addWeighted(pixels, 1, grain, MAX_NOISE * alterations.noise, 0, dtype=cv2.CV_8U)
        )
    return np.asarray(cv2.copyTo(pixels, lit_part(framed).view(np.uint8), framed.copy()))


@lru_cache(maxsize=2)
def _grain(side: int) -> NDArray[np.float32]:
    """Return noise whose grains are the model's pixels, since shrinking would average finer ones away."""
    grains = np.random.default_rng(0).standard_normal((Framing().side, Framing().side, 3), np.float32)
    return np.asarray(cv2.resize(grains, (side, side), interpolation=cv2.INTER_NEAREST))
