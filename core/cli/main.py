"""Run a command. Commands are imported late, so that --help answers at once."""

import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from posterior_pole.cli.parser import build_parser
from posterior_pole.errors import PosteriorPoleError

USAGE_ERROR, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0].startswith(("--port", "--host", "--name")):
        words.insert(0, "dashboard")
    arguments = build_parser().parse_args(words)
    if argv is None and not getattr(arguments, "compile", False):
        _do_without_triton()
    try:
        status: int = _import_command(arguments.command).run(arguments)
    except PosteriorPoleError as error:
        from posterior_pole.cli.terminal import print_error

        print_error(error)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
    return status


def _do_without_triton() -> None:
    """PyTorch imports this GPU compiler wherever it can, which takes 70 MB and prints warnings at exit."""
    sys.modules["triton"] = None  # type: ignore[assignment]


def _import_command(name: str) -> ModuleType:
    """Import a command with the garbage collector off, which saves half a second."""
    gc.disable()
    try:
        return import_module(f"posterior_pole.cli.{name.replace('-', '_')}")
    finally:
        gc.freeze()
        gc.enable()
