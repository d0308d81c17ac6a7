"""Make the sample clinic's photographs from the one healthy retina. No grade is set here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import simplejpeg

from posterior_pole.demo.lesions import Point, with_lesions
from posterior_pole.demo.photographs import HEALTHY, HEALTHY_DISC
from posterior_pole.demo.poses import Pose
from posterior_pole.imaging import degrade
from posterior_pole.imaging.identity import Eye
from posterior_pole.imaging.io.reader import Upload, read
from posterior_pole.imaging.pixels import Pixels


@dataclass(frozen=True)
class Patient:
    story: str
    pose: Pose
    """Each patient's retina lies a little differently."""


PATIENTS = {
    1: Patient("is healthy", Pose(3, 1.05)),
    2: Patient("has painted lesions that last year's visit lacks", Pose(-8, 1.04)),
    3: Patient("has many more", Pose(7, 1.03)),
    4: Patient("has a blurred photograph and its retake", Pose(-3, 1.06)),
}


@dataclass(frozen=True)
class Shot:
    patient: int
    eye: Eye
    lesions: float = 0.0
    around: Point = (0.5, 0.5)
    scatter: float = 0.25
    seed: int = 0
    blur: float = 0.0
    days_ago: int = 0

    def upload(self, left_eye: Pixels, today: date) -> Upload:
        """Return the file, whose name gives its patient, eye and day."""
        pixels = with_lesions(left_eye, self.around, self.lesions, self.seed, self.scatter, HEALTHY_DISC)
        pose = PATIENTS[self.patient].pose
        turn = 2 if self.days_ago else 0  # No two visits give the very same picture.
        pixels = replace(pose, degrees=pose.degrees + turn, mirrored=self.eye is Eye.RIGHT).of(pixels)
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
    Shot(2, Eye.LEFT, lesions=0.7, around=(0.66, 0.42), scatter=0.12, seed=4),
    Shot(3, Eye.RIGHT, lesions=2),
    Shot(3, Eye.LEFT, lesions=2, seed=2),
    Shot(4, Eye.RIGHT),
    Shot(4, Eye.LEFT, blur=12),
    Shot(4, Eye.LEFT),
)


def uploads(shots: tuple[Shot, ...], today: date) -> Iterator[Upload]:
    left_eye = read(HEALTHY.file).pixels
    return (shot.upload(left_eye, today) for shot in shots)
