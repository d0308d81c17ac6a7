"""Time a function or a whole process."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

COMMAND = Path(sys.executable).with_name("posterior-pole")


def once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, after one run to warm up."""
    work()
    return statistics.median(once(work) for _ in range(repeats))


def run(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def peak_gigabytes(*words: object) -> float:
    """On Linux. A process starts from its parent's peak, so a small one stands between."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return int(run(sys.executable, "-c", script, *words).split()[-1]) * 1024 / 1e9


def as_text(time: float) -> str:
    return f"{time * 1000:.3g} ms" if time < 1 else f"{time:.3g} s"


def repeated(files: list[Path], count: int, folder: Path) -> Path:
    """A new folder of `count` links to the files. Nothing is cached between one file and the next."""
    folder.mkdir()
    for number, file in zip(range(count), cycle(files)):
        (folder / f"{number}{file.suffix}").symlink_to(file.resolve())
    return folder
