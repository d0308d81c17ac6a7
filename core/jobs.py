"""Long work in a process of its own. Its state is in a folder, so it outlasts the tab and the server."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from posterior_pole.disk import staged
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.logs import redact_logs
from posterior_pole.progress import Item

STATE = "job.json"
BEAT_SECONDS, SILENT_SECONDS = 0.3, 20
CRASHED = "It stopped unexpectedly, and changed nothing. Check that there is free memory and disk space."
CANCELLED = "It was cancelled, and changed nothing."


@dataclass(frozen=True)
class State:
    stage: str = "Starting"
    done: int = 0
    total: int = 1
    ended: bool = False
    trouble: str = ""
    news: dict[str, Any] = field(default_factory=dict)
    """Whatever the work wants to show as it goes."""


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file, self._cancel = folder / STATE, folder / "cancel"

    def state(self) -> State | None:
        """None if it was never started."""
        try:
            silence, state = time.time() - self._file.stat().st_mtime, self.written()
        except FileNotFoundError:
            return None
        if state is None or state.ended or silence < SILENT_SECONDS:
            return state
        return replace(state, ended=True, trouble=CRASHED)

    def written(self) -> State | None:
        try:
            return State(**json.loads(self._file.read_bytes()))
        except (FileNotFoundError, ValueError):
            return None

    @property
    def running(self) -> bool:
        return (state := self.state()) is not None and not state.ended

    @property
    def succeeded(self) -> bool:
        return (state := self.state()) is not None and state.ended and not state.trouble

    def start(self, module: str, *arguments: object) -> None:
        """The module is run with this folder and the arguments, and hands its work to `Work`."""
        if self.running:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        self._cancel.unlink(missing_ok=True)
        self.write(State())
        self.resume(module, *arguments)

    def resume(self, module: str, *arguments: object) -> None:
        """Carry on after a power cut. If its process is still at work, the new one leaves at once."""
        if (state := self.written()) is None or state.ended:
            return
        self._file.touch()
        command = [sys.executable, "-P", "-m", module, *map(str, (self.folder, *arguments))]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        threading.Thread(target=self._await, args=(process,), daemon=True).start()

    def cancel(self) -> None:
        self._cancel.touch()

    @property
    def cancelled(self) -> bool:
        return self._cancel.exists()

    def write(self, state: State) -> None:
        """Never into a folder that was removed."""
        with staged(json.dumps(asdict(state)).encode(), self.folder) as place:
            place(self._file)

    def _await(self, process: "subprocess.Popen[bytes]") -> None:
        if process.wait() and self.running:
            with suppress(OSError):
                self.write(State(ended=True, trouble=CRASHED))


class JobProcess:
    """A job as its own process sees it."""

    def __init__(self, folder: str) -> None:
        self.job, self._state, self._lock = Job(Path(folder)), State(), threading.Lock()

    def do(self, work: Callable[[], None]) -> None:
        redact_logs()
        lower_priority()
        # The system frees the lock however a process ends.
        with suppress(Timeout), FileLock(self.job.folder / "lock", timeout=1):
            if (state := self.job.written()) and not state.ended:
                threading.Thread(target=self._beat, daemon=True).start()
                self._end(_trouble_with(work))

    def track(self, items: Iterable[Item], /, *, total: int, description: str) -> Iterator[Item]:
        self._state = replace(self._state, stage=description, done=0, total=max(1, total))
        for done, item in enumerate(items, 1):
            yield item
            self._state = replace(self._state, done=done)

    def tell(self, **news: object) -> None:
        self._state = replace(self._state, news=self._state.news | news)

    def _beat(self) -> None:
        while self.job.folder.exists():
            if self.job.cancelled:
                self._end(CANCELLED)
            with self._lock, suppress(OSError):
                self.job.write(self._state)
            time.sleep(BEAT_SECONDS)
        os._exit(0)

    def _end(self, trouble: str) -> None:
        with self._lock:
            with suppress(OSError):
                self.job.write(replace(self._state, ended=True, trouble=trouble))
            os._exit(0)


def _trouble_with(work: Callable[[], None]) -> str:
    try:
        work()
    except PosteriorPoleError as error:
        return str(error)
    except OSError as error:
        return f"It cannot use the disk ({error.strerror}); check free space and permissions, then try again."
    return ""


def lower_priority() -> None:
    """The page in front of the clinician comes first."""
    if hasattr(os, "nice"):
        os.nice(5)
