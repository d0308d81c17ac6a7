"""Learn the dust of each camera in a folder while its photographs are graded, decoding each only once."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from posterior_pole.cameras.cleaning import Attempt, Observed, observed
from posterior_pole.cameras.learning import MOST_PHOTOGRAPHS, is_due, learn_profile
from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.profile import Profile
from posterior_pole.cameras.signature import Signature, closest
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.io.reader import Photograph, Source, Upload

READ_AHEAD = 200
"""So many framed photographs, of 0.6 MB each, wait in memory while the first of them is graded."""
MOST_CAMERAS = 64
"""Beyond this many, the camera that was seen longest ago is forgotten."""


@dataclass(eq=False)
class _Camera:
    signature: Signature
    observations: deque[Observation] = field(default_factory=lambda: deque(maxlen=MOST_PHOTOGRAPHS))
    seen: int = 0
    learnt_from: int = 0
    profile: Profile | None = None

    def learn(self, finished: bool) -> Profile:
        has_news = self.seen > self.learnt_from
        if self.profile is None or (has_news and finished) or is_due(self.learnt_from, self.seen):
            self.profile, self.learnt_from = learn_profile(list(self.observations)), self.seen
        return self.profile


class DustLearner:
    """This sorts one run's photographs by camera, and learns a profile for each."""

    def __init__(self, read_ahead: int = READ_AHEAD) -> None:
        self._read_ahead = read_ahead
        self._cameras: list[_Camera] = []

    @property
    def profiles(self) -> list[Profile]:
        """Each camera's profile from everything seen so far, the camera with most photographs first."""
        cameras = sorted(self._cameras, key=lambda camera: -camera.seen)
        return [camera.learn(finished=True) for camera in cameras]

    def assign_profiles(self, attempts: Iterable[tuple[Source, Attempt]]) -> Iterator[Attempt]:
        waiting: deque[tuple[Attempt, _Camera | None]] = deque()

        def oldest(finished: bool) -> Attempt:
            attempt, camera = waiting.popleft()
            if camera and isinstance(attempt, Observed):
                return replace(attempt, profile=camera.learn(finished))
            return attempt

        for source, attempt in attempts:
            waiting.append((attempt, self.add(source, attempt) if isinstance(attempt, Observed) else None))
            if len(waiting) > self._read_ahead:
                yield oldest(finished=False)
        while waiting:
            yield oldest(finished=True)

    def add(self, source: Source, photograph: Observed) -> _Camera:
        """Count a photograph as evidence for its camera, and return that camera."""
        signature = photograph.observation.signature
        index = closest(signature, {index: camera.signature for index, camera in enumerate(self._cameras)})
        camera = _Camera(signature) if index is None else self._cameras.pop(index)
        self._cameras = [*self._cameras[1 - MOST_CAMERAS :], camera]
        camera.observations.append(replace(photograph.observation, patient=_patient_of(source)))
        camera.seen += 1
        return camera


def learn_profiles(sources: Iterable[Source]) -> list[Profile]:
    """Return a profile for each camera among the photographs, the camera with most photographs first.

    A file that cannot be read raises `UnreadableFileError`.
    """
    learner = DustLearner()
    for source in sources:
        learner.add(source, observed(source, Framing()))
    return learner.profiles


def _patient_of(source: Source) -> str:
    """Return the patient's ID from the file's tags or name, or nothing if neither gives one."""
    from posterior_pole.imaging.metadata import identify, identify_stream  # pydicom is slow to import.

    if isinstance(source, Photograph):
        return identify(Upload(source.name, b"")).source_id or ""
    if isinstance(source, Upload):
        return identify(source).source_id or ""
    with suppress(OSError), Path(source).open("rb") as stream:
        return identify_stream(Path(source).as_posix(), stream).source_id or ""
    return ""
