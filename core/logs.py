"""Keep patients out of logs. Any message may quote a name, so a fault is told by its kind and place alone."""

import logging
import sys
import threading
import traceback
import warnings
from typing import Any


def redact_logs() -> None:
    """For a process of our own, since it changes how everything in it reports."""
    sys.excepthook = lambda kind, error, trace: _report(error)
    threading.excepthook = lambda fault: _report(fault.exc_value)
    sys.unraisablehook = lambda fault: _report(fault.exc_value)
    warnings.formatwarning = lambda message, category, filename, lineno, line=None: (
        f"{filename}:{lineno}: {category.__name__}\n"
    )
    logging.setLogRecordFactory(_record)


def _record(*arguments: Any, **named: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **named)
    if record.exc_info:
        record.msg, record.args, record.exc_info = _without_words(record.exc_info[1]), None, None
    elif isinstance(record.args, tuple):
        record.args = tuple(one if isinstance(one, int | float) else "(withheld)" for one in record.args)
    return record


def _report(error: BaseException | None) -> None:
    if not isinstance(error, SystemExit):
        print(_without_words(error), file=sys.stderr)


def _without_words(error: BaseException | None) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__ if error else None))
    return f"Traceback:\n{frames}{type(error).__name__} (its message is withheld, as it may name a patient)"
