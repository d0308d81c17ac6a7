"""Paint known dust out of a framed photograph, and never more than that photograph shows."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.profile import Profile, Speck
from posterior_pole.cameras.sensor import Points, transformed
from posterior_pole.cameras.vessels import GRID
from posterior_pole.imaging.pixels import Pixels

MOST_PAINTED = 0.02
"""No more than this share of the retina is ever painted."""
NEAR = 1.3
"""A spot within this many pixels of the frame is at a speck's place."""
DARKER, NOISE = 2.0, 0.01
"""A spot is more than dust if, at any scale, its contrast is above `DARKER` times the speck's plus noise."""


def specks_shown(profile: Profile, observation: Observation) -> list[Speck]:
    """Return the known specks that a photograph shows, the darkest first, up to `MOST_PAINTED`."""
    known = [speck for speck in profile.specks if speck.was_there(observation.order)]
    spots = observation.spots
    if not (known and len(spots.places) and profile.signature.has_shape_of(observation.signature)):
        return []
    distances, nearest = KDTree(spots.places).query(_places(known))
    usual = np.maximum([speck.contrasts for speck in known], 0)
    only_dust = (spots.contrasts[nearest] <= DARKER * usual + NOISE).all(axis=1)
    shown = [known[index] for index in np.flatnonzero((distances <= NEAR * observation.pixel) & only_dust)]
    shown.sort(key=lambda speck: -max(speck.contrasts))
    retina = np.count_nonzero(observation.vessels) / GRID**2
    painted = np.cumsum([np.pi * speck.radius**2 for speck in shown])
    return shown[: np.count_nonzero(painted <= MOST_PAINTED * retina)]


def painted_out(framed: Pixels, observation: Observation, specks: Sequence[Speck]) -> Pixels:
    """Return a copy of the framed pixels, in which each speck is filled in from the retina around it."""
    painted = framed.copy()
    centres = transformed(_places(specks), np.linalg.inv(observation.to_sensor).astype(np.float64))
    for (x, y), speck in zip(centres, specks, strict=True):
        radius = speck.radius / observation.pixel
        left, top = (max(0, int(centre - radius - 4)) for centre in (x, y))
        window = painted[top : int(y + radius + 6), left : int(x + radius + 6)]
        rows, columns = np.indices(window.shape[:2])
        disc = np.hypot(columns + left - x, rows + top - y) <= radius
        window[:] = cv2.inpaint(np.ascontiguousarray(window), disc.view(np.uint8), 2, cv2.INPAINT_TELEA)
    return painted


def rings(observation: Observation, specks: Sequence[Speck]) -> list[tuple[float, float, float]]:
    """Return each speck's x and y as shares of the upright photograph, and its radius of the longer side."""
    centres = transformed(
        _places(specks), np.linalg.inv(observation.sensor.from_photograph()).astype(np.float64)
    )
    return [(x, y, speck.radius) for (x, y), speck in zip(centres.tolist(), specks, strict=True)]


def _places(specks: Sequence[Speck]) -> Points:
    return np.array([(speck.x, speck.y) for speck in specks]).reshape(-1, 2)
