"""Train for a number of steps, or for a length of time. Each step is given the share that is done."""

import time
from collections.abc import Callable, Iterable, Iterator

from posterior_pole.progress import Track, untracked


def in_steps(steps: int, track: Track = untracked) -> Iterable[float]:
    return track((step / steps for step in range(steps)), total=steps, description="Training")


def in_minutes(
    minutes: float, track: Track = untracked, clock: Callable[[], float] = time.monotonic
) -> Iterator[float]:
    """The time runs from the first step."""
    begun = clock()
    for percent in track(range(1, 101), total=100, description="Training"):
        while (done := (clock() - begun) / (60 * minutes)) < percent / 100:
            yield done
