"""Make the sample clinic's photographs from the one healthy retina. No grade is set here."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import simplejpeg

from posterior_pole.demo.lesions import Point, with_lesions
from posterior_pole.demo.photographs import HEALTHY
from posterior_pole.demo.poses import Pose
from posterior_pole.imaging import degrade
from posterior_pole.imaging.identity import Eye
from posterior_pole.imaging.io.reader import Upload, read
from posterior_pole.imaging.pixels import Pixels

POSES = {1: Pose(), 2: Pose(-8, 1.04), 3: Pose(7, 1.03), 4: Pose(-3, 1.06)}
"""Each patient's retina lies a little differently."""


@dataclass(frozen=True)
class Shot:
    patient: int
    eye: Eye
    lesions: float = 0.0
    around: Point = (0.5, 0.5)
    scatter: float = 0.25
    blur: float = 0.0
    days_ago: int = 0

    def upload(self, left_eye: Pixels, today: date) -> Upload:
        """Return the file, whose name gives its patient, eye and day."""
        seed = 2 * self.patient + (self.eye is Eye.RIGHT)
        pixels = with_lesions(left_eye, self.around, self.lesions, seed, self.scatter)
        pose = POSES[self.patient]
        turn = 2 if self.days_ago else 0  # No two visits give the very same picture.
        pixels = Pose(pose.degrees + turn, pose.zoom, mirrored=self.eye is Eye.RIGHT).of(pixels)
        if self.blur:
            pixels = degrade.defocus(pixels, self.blur)
        day = today - timedelta(self.days_ago)
        name = f"SIMULATED-{self.patient}_{self.eye}_{day}{'_first' if self.blur else ''}.jpg"
        return Upload(name, simplejpeg.encode_jpeg(pixels, 92))


EARLIER = (Shot(2, Eye.RIGHT, days_ago=380), Shot(2, Eye.LEFT, days_ago=380))
TODAY = (
    Shot(1, Eye.RIGHT),
    Shot(1, Eye.LEFT),
    Shot(2, Eye.RIGHT),
    Shot(2, Eye.LEFT, lesions=0.7, around=(0.66, 0.42), scatter=0.12),
    Shot(3, Eye.RIGHT, lesions=7),
    Shot(3, Eye.LEFT, lesions=2),
    Shot(4, Eye.RIGHT),
    Shot(4, Eye.LEFT, blur=12),
    Shot(4, Eye.LEFT),
)


def photograph(shots: tuple[Shot, ...], today: date) -> Iterator[Upload]:
    left_eye = read(HEALTHY.file).pixels
    return (shot.upload(left_eye, today) for shot in shots)
