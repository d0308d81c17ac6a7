"""This is the entry point of every process that `start_process` starts."""

import os
import sys
import threading
import time
from contextlib import suppress
from pkgutil import resolve_name

import psutil

from posterior_pole.jobs.process import DETACHED
from posterior_pole.logs import redact_logs

WATCH_SECONDS = 0.2


def main(parent: str, function: str, *arguments: str) -> None:
    redact_logs()
    if hasattr(os, "nice"):  # The page in front of the clinician comes first.
        os.nice(5)
    if parent != DETACHED:
        threading.Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    resolve_name(function)(*arguments)


def _end_with(parent_id: int) -> None:
    """Poll the parent. On Windows, a thread that waits on a pipe on stdin hangs the import of SciPy."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
