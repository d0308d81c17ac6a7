"""Find the small, round, dark spots of one framed photograph. Dust, lesions and vessels all make some.

A spot is a peak in the smaller principal curvature of the log brightness: the curvature is positive in
every direction in a pit, and in one direction only along a vessel. Dust dims the light by a fixed share,
so on a log scale it looks the same in a bright eye and in a dark one.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from posterior_pole.cameras.sensor import Points
from posterior_pole.imaging.pixels import Pixels

Plane = NDArray[np.float32]

SCALES = (1, 2, 4)
"""A spot's contrast is measured after Gaussian blurs of these deviations, in pixels of the frame."""
MOST_SPOTS = {1: 400, 2: 100}
"""This many of the strongest spots are kept at each scale. The last scale only tells a spot's size."""
DARKEST = 25
"""Red plus green is under this outside the field."""
RIM, NEAR_RIM = 4, 16
RIPPLE = 0.012
"""Resampling leaves ripples of up to this contrast near the field's edge, in every photograph alike."""


@dataclass(frozen=True, eq=False)
class Spots:
    places: Points
    contrasts: NDArray[np.float64]
    """These are the curvatures at each of `SCALES`, as `(n, 3)`. The scale that fits a spot has the most."""

    def darkest(self, count: int) -> Spots:
        chosen = np.argsort(-self.contrasts[:, :-1].max(axis=1))[:count]
        return Spots(self.places[chosen], self.contrasts[chosen])


def find_spots(framed: Pixels) -> Spots:
    """Return the spots, with their places in pixels of the frame."""
    light = cv2.add(framed[..., 0], framed[..., 1], dtype=cv2.CV_32F)
    lit = (cv2.blur(light, (3, 3)) > DARKEST).view(np.uint8)
    inside, well_inside = (
        cv2.erode(lit, np.ones((2 * reach + 1,) * 2, np.uint8), borderValue=0) for reach in (RIM, NEAR_RIM)
    )

    level = cv2.GaussianBlur(cv2.log(light + 4), (0, 0), 1)
    curvatures = {}
    for scale in SCALES:
        curvatures[scale] = _smaller_curvature(np.asarray(level))
        level = cv2.GaussianBlur(level, (0, 0), 3**0.5)[::2, ::2]  # This leaves a blur of one new pixel.

    def spots_at(scale: int) -> Spots:
        plane = curvatures[scale]
        allowed = np.where(plane > RIPPLE, inside[::scale, ::scale], well_inside[::scale, ::scale])
        places = scale * _peaks(plane * allowed, MOST_SPOTS[scale])
        contrasts = [_sampled(curvature, places / step) for step, curvature in curvatures.items()]
        return Spots(places, np.stack(contrasts, axis=1))

    return _merged(*map(spots_at, MOST_SPOTS))


def _merged(fine: Spots, coarse: Spots) -> Spots:
    """Keep each spot once, from the scale at which it is stronger. A wide one has fine peaks on its rim."""
    distances = cdist(fine.places, coarse.places)
    fine_is_stronger = fine.contrasts[:, :1] >= coarse.contrasts[:, 1]
    wide = ~((distances <= 2) & fine_is_stronger).any(axis=0)
    small = ~((distances <= 4.5) & ~fine_is_stronger & wide).any(axis=1)
    return Spots(
        np.concatenate([fine.places[small], coarse.places[wide]]),
        np.concatenate([fine.contrasts[small], coarse.contrasts[wide]]),
    )


def _smaller_curvature(plane: Plane) -> Plane:
    """Return the smaller eigenvalue of the Hessian at each pixel."""
    # The Sobel kernels have a gain of 4, and the formula wants half of the first two.
    xx, yy = (cv2.Sobel(plane, -1, dx, dy, ksize=3, scale=1 / 8) for dx, dy in ((2, 0), (0, 2)))
    spread = cv2.magnitude(xx - yy, cv2.Sobel(plane, -1, 1, 1, ksize=3, scale=1 / 4))
    return np.asarray(cv2.subtract(cv2.add(xx, yy, dst=xx), spread, dst=xx), np.float32)


def _peaks(plane: Plane, most: int) -> Points:
    """Return the highest local maxima, each refined to a fraction of a pixel by a parabola."""
    is_peak = (plane == cv2.dilate(plane, np.ones((3, 3), np.uint8))) & (plane > 1e-4)
    y, x = np.divmod(np.flatnonzero(is_peak), plane.shape[1])
    inner = (np.minimum(x, y) > 0) & (x < plane.shape[1] - 1) & (y < plane.shape[0] - 1)
    y, x = y[inner], x[inner]
    highest = np.argsort(-plane[y, x])[:most]
    y, x = y[highest], x[highest]

    def offset(before: Plane, after: Plane) -> Plane:
        return np.asarray((after - before) / (2 * (2 * plane[y, x] - before - after) + 1e-9))

    across, down = offset(plane[y, x - 1], plane[y, x + 1]), offset(plane[y - 1, x], plane[y + 1, x])
    return np.stack([x + across, y + down], axis=1).astype(np.float64)


def _sampled(plane: Plane, places: Points) -> NDArray[np.float64]:
    if not len(places):
        return np.zeros(0)
    at = places.astype(np.float32)[None]
    return np.asarray(cv2.remap(plane, at[..., 0], at[..., 1], cv2.INTER_LINEAR)[0], np.float64)
