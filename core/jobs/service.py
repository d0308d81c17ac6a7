"""A service is work that goes on in a background process for as long as the program that started it."""

import json
import subprocess
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self

from posterior_pole.jobs.process import start_process

STOP_SECONDS = 10
"""A process that is stuck on a lost network share may not end at once, even when it is killed."""


def report(**state: object) -> None:
    """Tell the service that started this process how the work stands."""
    print(json.dumps(state), flush=True)


class Service(ABC):
    """A thread runs `_supervise`, which starts the process and restarts it, until the `with` block ends."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._crashed = False
        self._ending, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._supervise, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._end_process()
        self._thread.join(STOP_SECONDS)

    def _end_process(self) -> None:
        with self._lock:
            if self._process:
                self._process.kill()

    @abstractmethod
    def _supervise(self) -> None: ...

    def _reports(self, work: Callable[..., None], *arguments: object) -> Iterator[dict[str, Any]]:
        """Run the work in a process, and yield each of its reports. `_crashed` then says how it ended."""
        with self._lock:
            if self._ending.is_set():
                return
            self._process = start_process(work, *arguments, attached=True)
        with self._process as process:
            for line in process.stdout or ():
                with suppress(ValueError):  # A decoder may print lines that are not ours.
                    if isinstance(state := json.loads(line), dict):
                        yield state
            self._crashed = process.wait() != 0
