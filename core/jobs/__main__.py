"""This is the entry point of every process that `start_process` starts."""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import psutil

from posterior_pole.jobs.process import DETACHED
from posterior_pole.logs import redact_logs

WATCH_SECONDS = 0.2
NICENESS = 5


def main(parent: str, function: str, *arguments: str) -> None:
    redact_logs()
    _give_way()
    if parent != DETACHED:
        threading.Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    resolve_name(function)(*arguments)


def _give_way() -> None:
    """Let the page in front of the clinician come first. On Windows the process starts that way."""
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    # Linux may share the processor between sessions first, and this process has its own: see sched(7).
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(NICENESS))


def _end_with(parent_id: int) -> None:
    """Poll the parent. On Windows, a thread that waits on a pipe on stdin hangs the import of SciPy."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
