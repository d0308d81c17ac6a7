"""Frame and observe a photograph before its dust is learnt, and paint the dust out afterwards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from posterior_pole.cameras.observation import Observation, observe
from posterior_pole.cameras.painting import painted_out, specks_shown
from posterior_pole.cameras.profile import Profile
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Dust, Frame, Framing, compressed, uncompressed_frame
from posterior_pole.imaging.io.reader import Source


@dataclass(frozen=True, eq=False)
class Observed:
    """This holds an uncompressed frame, its observation, and any profile by which to clean it."""

    frame: Frame
    observation: Observation
    profile: Profile | None = None

    def cleaned(self) -> Frame:
        """Return the frame as the trunk takes it."""
        if not (self.profile and self.profile.specks):
            return compressed(self.frame)
        specks = specks_shown(self.profile, self.observation)
        pixels = painted_out(self.frame.pixels, self.observation, specks)
        return compressed(replace(self.frame, pixels=pixels, dust=Dust(self.profile.version, len(specks))))


Attempt = Observed | UnreadableFileError
AssignProfiles = Callable[[Iterable[tuple[Source, Attempt]]], Iterator[Attempt]]
"""This yields each attempt in order, with its profile. It may read ahead, to learn from later ones."""


def with_profile(profile: Profile | None, attempts: Iterable[tuple[Source, Attempt]]) -> Iterator[Attempt]:
    """Assign the same profile to every photograph."""
    for _, attempt in attempts:
        yield replace(attempt, profile=profile) if isinstance(attempt, Observed) else attempt


def observed(source: Source, framing: Framing, profile: Profile | None = None) -> Observed:
    """Read, frame and observe a photograph, or raise `UnreadableFileError`."""
    framed = uncompressed_frame(source, framing)
    return Observed(framed, observe(framed), profile)


def try_to_observe(source: Source, framing: Framing) -> Attempt:
    try:
        return observed(source, framing)
    except UnreadableFileError as error:
        return UnreadableFileError(error.name, error.cause)  # Its traceback would hold on to pixels.
