"""Start a function in a background process. All background work starts here, and enters by `__main__`."""

import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

DETACHED = "detached"
"""A process is given this word in place of the ID of the parent that it must end with."""


def start_process(
    function: Callable[..., object], *arguments: object, attached: bool
) -> subprocess.Popen[str]:
    """Call a module's function, with the arguments as text, in a new process of lower priority.

    An attached process ends with this one, which can read what it prints. A detached one outlasts it.
    Neither hears Ctrl+C in this one's terminal.
    """
    parent = os.getpid() if attached else DETACHED
    command = [sys.executable, "-P", "-m", __package__, parent, name_of(function), *arguments]
    options: dict[str, Any] = {"stdout": subprocess.PIPE if attached else None}
    if sys.platform == "win32":  # With a hidden console of its own, it does not die with the user's.
        options["creationflags"] = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
    else:
        options["start_new_session"] = True
    return subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, text=True, **options)


def name_of(function: Callable[..., object]) -> str:
    """Return the name by which `pkgutil.resolve_name` finds the function."""
    return f"{function.__module__}:{function.__name__}"
