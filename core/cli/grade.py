"""posterior-pole grade"""

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from posterior_pole.cli.summary import Line, print_summary
from posterior_pole.cli.terminal import print_error, track
from posterior_pole.clinic.grading.active_model import active, model_path
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.result import Failure
from posterior_pole.inference.table import COLUMNS, RowWriter
from posterior_pole.options import DEFAULT_MODEL

LINES_BESIDE_A_FILE = 40


def run(arguments: argparse.Namespace) -> int:
    files = find_photographs(arguments.paths)
    if not any(map(os.path.lexists, files)):
        raise PosteriorPoleError(
            f"{', '.join(map(str, arguments.paths))}: no photographs are there; check the path"
        )
    store = None if arguments.model and arguments.default_thresholds else Store.existing()
    model = arguments.model or (model_path(store, active(store)) if store else DEFAULT_MODEL)
    grader = Grader(
        model,
        method=arguments.method,
        draws=arguments.draws,
        device=arguments.device,
        compiled=arguments.compile,
    )
    if store and not arguments.default_thresholds:
        grader = as_applied(store, grader)
    if grader.name != grader.key or (arguments.model is None and model != DEFAULT_MODEL):
        print_error(f"using {grader.name}, as chosen in the dashboard")
    lines, errors = [], []
    with _rows(arguments.output) if arguments.output else contextlib.nullcontext() as rows:
        for outcome in track(grader.grade_all(files), total=len(files), description="Grading"):
            if rows:
                rows.write(outcome)
            if isinstance(outcome, Failure):
                errors.append(outcome.error)
            lines.append(Line.of(outcome))
    print_summary(lines, most=LINES_BESIDE_A_FILE if arguments.output else None)
    for error in errors:
        print_error(error)
    return 1 if errors else 0


@contextlib.contextmanager
def _rows(path: Path) -> Iterator[RowWriter]:
    try:
        if path.is_file():
            with path.open("rb") as earlier:
                ours = ",".join(COLUMNS[:3]).encode()
                if earlier.read(len(ours)) not in (ours, b""):
                    raise PosteriorPoleError(
                        f"{path}: it holds something other than grades; name another file"
                    )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
            yield RowWriter(stream)
    except OSError as error:
        raise PosteriorPoleError(
            f"{path}: it cannot be written ({error.strerror}); name another file"
        ) from None
