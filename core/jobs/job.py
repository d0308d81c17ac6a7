"""A job is long work in a background process. Its state is in a folder, so it outlasts the server."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from filelock import FileLock, Timeout

from posterior_pole.disk import read_replaceable, remove_file, remove_folder, staged
from posterior_pole.errors import PosteriorPoleError, StoreError
from posterior_pole.jobs.process import name_of, start_process

STATE, LOCK = "job.json", "lock"
HEARTBEAT_SECONDS, SILENT_SECONDS, STOP_SECONDS = 0.3, 20, 5
CRASHED = "It stopped unexpectedly, and changed nothing. Check that there is free memory and disk space."
CANCELLED = "It was cancelled, and changed nothing."


@dataclass(frozen=True)
class State:
    stage: str = "Starting"
    done: int = 0
    total: int = 1
    ended: bool = False
    trouble: str = ""
    """This says why the job failed, and is empty otherwise."""
    news: dict[str, Any] = field(default_factory=dict)
    """The work puts here whatever it wants to show as it goes, such as a learning curve."""


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file, self._cancel = folder / STATE, folder / "cancel"

    def state(self) -> State | None:
        """Return the state, or None if the job was never started. A job that falls silent has crashed."""
        try:
            silence, state = time.time() - self._file.stat().st_mtime, self.written()
        except FileNotFoundError:
            return None
        if state is None or state.ended or silence < SILENT_SECONDS:
            return state
        return replace(state, ended=True, trouble=CRASHED)

    def written(self) -> State | None:
        try:
            return State(**json.loads(read_replaceable(self._file)))
        except FileNotFoundError, ValueError:
            return None

    @property
    def running(self) -> bool:
        return (state := self.state()) is not None and not state.ended

    @property
    def succeeded(self) -> bool:
        return (state := self.state()) is not None and state.ended and not state.trouble

    def start(self, work: Callable[..., None], *arguments: object) -> None:
        """Call `work(JobProcess, *arguments)`, a module's function, in the background with text arguments."""
        if self.running:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        remove_file(self._cancel)
        self.write(State())
        self.resume(work, *arguments)

    def resume(self, work: Callable[..., None], *arguments: object) -> None:
        """Carry on after a power cut. If its process is still at work, the new one leaves at once."""
        if (state := self.written()) is None or state.ended:
            return
        self._file.touch()
        process = start_process(_carry_out, self.folder, name_of(work), *arguments, attached=False)
        threading.Thread(target=self._await, args=(process,), daemon=True).start()

    def cancel(self) -> None:
        self._cancel.touch()

    def remove(self) -> None:
        """Stop the job and remove its folder. Windows cannot do that until the job's process has ended."""
        if not self.folder.exists():
            return
        try:
            self.cancel()
            with suppress(Timeout), FileLock(self.folder / LOCK, timeout=STOP_SECONDS):
                pass
            remove_folder(self.folder)
        except OSError as error:
            raise StoreError(
                f"{self.folder}: it cannot be removed ({error.strerror}), and may still hold pictures; "
                "close any program that has them open, and try again or delete the folder"
            ) from None

    @property
    def cancelled(self) -> bool:
        return self._cancel.exists()

    def write(self, state: State) -> None:
        """Write the state, without making the job's folder again if it was removed."""
        with staged(json.dumps(asdict(state)).encode(), self.folder) as place:
            place(self._file)

    def _await(self, process: subprocess.Popen[str]) -> None:
        if process.wait() and self.running:
            with suppress(OSError):
                self.write(State(ended=True, trouble=CRASHED))


class JobProcess:
    """The work reports its progress through this, from the job's own process."""

    def __init__(self, folder: str) -> None:
        self.job, self._state, self._lock = Job(Path(folder)), State(), threading.Lock()

    def do(self, work: Callable[[], None]) -> None:
        # The system frees the lock however a process ends.
        with suppress(Timeout), FileLock(self.job.folder / LOCK, timeout=1):
            if (state := self.job.written()) and not state.ended:
                threading.Thread(target=self._heartbeat, daemon=True).start()
                self._end(_trouble_with(work))

    def track[Item](self, items: Iterable[Item], /, *, total: int, description: str) -> Iterator[Item]:
        self._state = replace(self._state, stage=description, done=0, total=max(1, total))
        for done, item in enumerate(items, 1):
            yield item
            self._state = replace(self._state, done=done)

    def tell(self, **news: object) -> None:
        self._state = replace(self._state, news=self._state.news | news)

    def _heartbeat(self) -> None:
        while self.job.folder.exists():
            if self.job.cancelled:
                self._end(CANCELLED)
            with self._lock, suppress(OSError):
                self.job.write(self._state)
            time.sleep(HEARTBEAT_SECONDS)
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


def _carry_out(folder: str, function: str, *arguments: str) -> None:
    """Import the work only once the job's heartbeat has begun, because importing can take a minute."""
    process = JobProcess(folder)
    process.do(lambda: resolve_name(function)(process, *arguments))
