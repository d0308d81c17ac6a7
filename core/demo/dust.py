"""Simulate a camera with dust on its sensor, and learn its profile as a clinic's cameras' are learnt."""

from dataclasses import dataclass

import numpy as np

from posterior_pole.cameras.folder import learn_profiles
from posterior_pole.cameras.profile import Profile
from posterior_pole.demo.poses import Pose
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.imaging.pixels import Pixels

SPECKS = ((0.66, 0.40), (0.58, 0.63), (0.72, 0.55))
"""Their places are in shares of the frame, as is `SPECK_RADIUS`."""
SPECK_RADIUS, SPECK_SHADE = 0.005, 0.25
OTHER_EYES = tuple(Pose(47 * turn, 1.03 + 0.02 * turn, mirrored=turn % 2 == 1) for turn in range(1, 15))


@dataclass(frozen=True, eq=False)
class DustyCamera:
    photographs: list[Pixels]
    profile: Profile

    @classmethod
    def learnt_from(cls, framed: Pixels) -> "DustyCamera":
        """Photograph one retina in many poses, which pass for other eyes. The learner is told nothing."""
        photographs = [with_dust(pose.of(framed)) for pose in OTHER_EYES]
        profile, *_ = learn_profiles(Photograph(pixels) for pixels in photographs)
        return cls(photographs, profile)


def with_dust(framed: Pixels) -> Pixels:
    """Dim the light under each speck by the same share in every colour."""
    dusty, side = framed.copy(), len(framed)
    reach = int(3 * SPECK_RADIUS * side) + 1
    distances = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) / (SPECK_RADIUS * side)
    shadow = 1 - SPECK_SHADE * np.exp(-(distances**3))
    for x, y in (np.round(np.array(SPECKS) * side)).astype(int):
        window = dusty[y - reach : y + reach + 1, x - reach : x + reach + 1]
        window[:] = window * shadow[..., None] + 0.5
    return dusty
