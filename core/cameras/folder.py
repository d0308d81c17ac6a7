"""Learn the dust of each camera in a folder while its photographs are graded, decoding each only once."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter

from posterior_pole.cameras.cleaning import Attempt, Observed, observed
from posterior_pole.cameras.learning import MOST_PHOTOGRAPHS, is_due, learn_profile
from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.profile import Profile
from posterior_pole.cameras.signature import Signature, closest
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.io.reader import Source
from posterior_pole.imaging.metadata import identify

READ_AHEAD = 200
"""This many framed photographs, of 0.6 MB each, are observed before the first of them is graded."""
MOST_CAMERAS = 64
"""Beyond this many, the camera that was seen longest ago is forgotten."""


@dataclass(eq=False)
class _Camera:
    signature: Signature
    photographs: deque[tuple[str, Observation]] = field(
        default_factory=lambda: deque(maxlen=MOST_PHOTOGRAPHS)
    )
    """These are the name and the observation of each of its newest photographs."""
    seen: int = 0
    learnt_from: int = 0
    profile: Profile | None = None

    def learn(self, finished: bool) -> Profile:
        has_news = self.seen > self.learnt_from
        if self.profile is None or (has_news and finished) or is_due(self.learnt_from, self.seen):
            # Sorting by name gives the same first profile in whatever order the files were listed.
            photographs = self.photographs if self.profile else sorted(self.photographs, key=itemgetter(0))
            self.profile = learn_profile([observation for _, observation in photographs])
            self.learnt_from = self.seen
        return self.profile


class DustLearner:
    """This sorts one run's photographs by camera, and learns a profile for each."""

    def __init__(self, read_ahead: int = READ_AHEAD) -> None:
        self._read_ahead = read_ahead
        self._cameras: list[_Camera] = []
        self.assigned: dict[str, Profile] = {}
        """Each profile with dust that has been assigned to a photograph is kept here, by its version."""

    @property
    def profiles(self) -> list[Profile]:
        """Return each camera's profile so far, starting with the camera that has most photographs."""
        cameras = sorted(self._cameras, key=lambda camera: -camera.seen)
        return [camera.learn(finished=True) for camera in cameras]

    def assign_profiles(self, attempts: Iterable[tuple[Source, Attempt]]) -> Iterator[Attempt]:
        """Yield each attempt in order with its camera's profile, once the read-ahead has been observed."""
        waiting: deque[tuple[Attempt, _Camera | None]] = deque()

        def assign_oldest(finished: bool) -> Attempt:
            attempt, camera = waiting.popleft()
            if camera and isinstance(attempt, Observed):
                profile = camera.learn(finished)
                if profile.specks:
                    self.assigned[profile.version] = profile
                return replace(attempt, profile=profile)
            return attempt

        for source, attempt in attempts:
            waiting.append((attempt, self.add(source, attempt) if isinstance(attempt, Observed) else None))
            if len(waiting) > self._read_ahead:
                yield assign_oldest(finished=False)
        while waiting:
            yield assign_oldest(finished=True)

    def add(self, source: Source, photograph: Observed) -> _Camera:
        """Count a photograph as evidence for its camera, and return that camera."""
        signature = photograph.observation.signature
        index = closest(signature, {index: camera.signature for index, camera in enumerate(self._cameras)})
        camera = _Camera(signature) if index is None else self._cameras.pop(index)
        self._cameras = [*self._cameras[1 - MOST_CAMERAS :], camera]
        observation = replace(photograph.observation, patient=identify(source).source_id or "")
        camera.photographs.append((photograph.frame.name, observation))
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
