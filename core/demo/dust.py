"""Simulate a camera with a speck of dust on its sensor, and learn its profile as a clinic would."""

from dataclasses import dataclass

import numpy as np

from posterior_pole.cameras.folder import learn_profiles
from posterior_pole.cameras.profile import Profile
from posterior_pole.demo.poses import Pose
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.imaging.pixels import Pixels

SPECK, SPECK_RADIUS, CLOSE_UP = (0.72, 0.55), 0.0035, 0.1
"""The speck's place, its radius and the side of a close-up are in shares of the frame."""
SPECK_SHADE = (0.16, 0.32, 0.64)
"""It takes these shares of red, green and blue, twice what one real camera's darkest speck does."""
OTHER_EYES = tuple(Pose(47 * turn, 1.03 + 0.02 * turn, mirrored=turn % 2 == 1) for turn in range(1, 15))


@dataclass(frozen=True, eq=False)
class DustyCamera:
    profile: Profile
    close_ups: list[Pixels]
    """These show the same part of the sensor in each photograph from which the profile was learnt."""

    @classmethod
    def learnt_from(cls, framed: Pixels) -> DustyCamera:
        """Photograph one retina in many poses, which pass for other eyes. The learner is told nothing."""
        photographs = [with_dust(pose.of(framed)) for pose in OTHER_EYES]
        profile, *_ = learn_profiles(Photograph(pixels) for pixels in photographs)
        return cls(profile, [_around_speck(pixels, CLOSE_UP).copy() for pixels in photographs])


def with_dust(framed: Pixels) -> Pixels:
    dusty = framed.copy()
    window = _around_speck(dusty, 8 * SPECK_RADIUS)
    distances = np.hypot(*np.indices(window.shape[:2]) - len(window) // 2) / (SPECK_RADIUS * len(framed))
    window[:] = window * (1 - np.multiply.outer(np.exp(-(distances**3)), SPECK_SHADE)) + 0.5
    return dusty


def _around_speck(framed: Pixels, side: float) -> Pixels:
    x, y, reach = (round(share * len(framed)) for share in (*SPECK, side / 2))
    return framed[y - reach : y + reach + 1, x - reach : x + reach + 1]
