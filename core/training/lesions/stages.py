"""Share a number of steps, or a length of time, among the stages of training."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from posterior_pole.progress import Track, untracked


@dataclass(frozen=True)
class Stage:
    name: str
    share: float
    """It takes this share of the steps, or of the time."""
    rate: float


FIRST = Stage("masks and healthy eyes", 0.4, 2e-3)
SECOND = Stage("with model-labelled eyes", 0.35, 1e-3)
LAST = Stage("with the held-out masks", 0.25, 7e-4)
STAGES = FIRST, SECOND, LAST

Schedule = Callable[[Stage], Iterable[float]]
"""For each step of a stage, this yields the share of the stage that is done."""


def in_steps(steps: int, track: Track = untracked) -> Schedule:
    def schedule(stage: Stage) -> Iterable[float]:
        count = max(1, round(stage.share * steps))
        return track(
            (step / count for step in range(count)), total=count, description=f"Training: {stage.name}"
        )

    return schedule


def in_minutes(
    minutes: float, track: Track = untracked, clock: Callable[[], float] = time.monotonic
) -> Schedule:
    """End the last stage that long from now. The stages share whatever time is left when each begins."""
    end = clock() + 60 * minutes

    def schedule(stage: Stage) -> Iterator[float]:
        begun = clock()
        length = (end - begun) * stage.share / sum(later.share for later in STAGES[STAGES.index(stage) :])
        yield 0
        for percent in track(range(1, 101), total=100, description=f"Training: {stage.name}"):
            while (spent := clock() - begun) < length * percent / 100:
                yield spent / length

    return schedule
