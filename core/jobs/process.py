"""Start a function in a background process. All background work starts here, and enters by `__main__`."""

import subprocess
import sys
from collections.abc import Callable

ATTACHED, DETACHED = "attached", "detached"


def start_process(
    function: Callable[..., object], *arguments: object, attached: bool
) -> "subprocess.Popen[str]":
    """Call a module's function, with the arguments as text, in a new process of lower priority.

    An attached process ends with this one, which can read what it prints. A detached one outlasts it.
    Neither hears Ctrl+C in this one's terminal.
    """
    command = [sys.executable, "-P", "-m", __package__, ATTACHED if attached else DETACHED, name_of(function)]
    return subprocess.Popen(
        [*command, *map(str, arguments)],
        stdin=subprocess.PIPE if attached else subprocess.DEVNULL,
        stdout=subprocess.PIPE if attached else None,
        text=True,
        start_new_session=True,
    )


def name_of(function: Callable[..., object]) -> str:
    """Return the name by which `pkgutil.resolve_name` finds the function."""
    return f"{function.__module__}:{function.__name__}"
