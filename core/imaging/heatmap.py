"""Draw a map, computed on the frame, over the original photograph."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.framing import Placement
from posterior_pole.imaging.pixels import Pixels

SMOOTH_SIDE = 448
CYAN, VIOLET = (0, 229, 255), (150, 130, 255)
"""The colours are cold, since a red or yellow glow would pass for a haemorrhage or an exudate."""


@dataclass(frozen=True, eq=False)
class Heatmap:
    """Saliency or probability from 0 to 1, on a square grid over the frame."""

    cells: NDArray[np.float32] = field(repr=False)
    placement: Placement
    colour: tuple[int, int, int] = CYAN

    def resized(self, height: int, width: int) -> NDArray[np.float32]:
        """Return the value at each pixel of the whole photograph, scaled to this size."""
        framed = self.cells
        if len(framed) < SMOOTH_SIDE:
            framed = np.asarray(cv2.resize(framed, (SMOOTH_SIDE, SMOOTH_SIDE), interpolation=cv2.INTER_CUBIC))
        values = np.zeros((height, width), np.float32)
        window = values[self.placement.photograph.within(values)]
        retina = framed[self.placement.frame.within(framed)]
        # Interpolation would step over the smallest lesions when a fine map is shrunk.
        interpolation = cv2.INTER_AREA if len(window) < len(retina) else cv2.INTER_LINEAR
        window[:] = cv2.resize(retina, window.shape[::-1], interpolation=interpolation)
        return values.clip(0, self.cells.max())

    def layer(self, side: int) -> NDArray[np.uint8]:
        """Return a square RGBA picture to stretch over the whole photograph."""
        layer = np.full((side, side, 4), (*self.colour, 0), np.uint8)
        layer[..., 3] = (255 * self.resized(side, side).clip(0, 1)).round()
        return layer

    def over(self, pixels: Pixels, opacity: float = 0.6) -> Pixels:
        """Return the photograph, which may be of any size, tinted where the saliency is high."""
        if not 0 <= opacity <= 1:
            raise ValueError(f"opacity is {opacity}; give a share from 0 to 1")
        cover = opacity * self.resized(*pixels.shape[:2])
        return np.asarray(cv2.blendLinear(pixels, np.full_like(pixels, self.colour), 1 - cover, cover))
