"""This is the entry point of every process that `start_process` starts."""

import os
import sys
import threading
from pkgutil import resolve_name

from posterior_pole.jobs.process import ATTACHED
from posterior_pole.logs import redact_logs


def main(kind: str, function: str, *arguments: str) -> None:
    redact_logs()
    if hasattr(os, "nice"):  # The page in front of the clinician comes first.
        os.nice(5)
    if kind == ATTACHED:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    resolve_name(function)(*arguments)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes however the parent ends.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
