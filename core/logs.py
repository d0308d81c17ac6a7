"""Keep patients out of logs.

Any message may quote a name, so only an error's type and traceback are logged.
"""

import logging
import sys
import threading
import traceback
import warnings
from typing import Any


def redact_logs() -> None:
    """Withhold messages from all of this process's logs. Call it only in a process that we started."""
    sys.excepthook = lambda kind, error, trace: _report(error)
    threading.excepthook = lambda fault: _report(fault.exc_value)
    sys.unraisablehook = lambda fault: _report(fault.exc_value)
    warnings.formatwarning = lambda message, category, filename, lineno, line=None: (
        f"{filename}:{lineno}: {category.__name__}\n"
    )
    logging.setLogRecordFactory(_redacted_record)


def _redacted_record(*arguments: Any, **named: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **named)
    if record.exc_info:
        record.msg, record.args, record.exc_info = _redacted_traceback(record.exc_info[1]), None, None
    elif isinstance(record.args, tuple):
        record.args = tuple(
            value if isinstance(value, int | float) else "(withheld)" for value in record.args
        )
    return record


def _report(error: BaseException | None) -> None:
    if not isinstance(error, SystemExit):
        print(_redacted_traceback(error), file=sys.stderr)


def _redacted_traceback(error: BaseException | None) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__ if error else None))
    return f"Traceback:\n{frames}{type(error).__name__} (its message is withheld, as it may name a patient)"
