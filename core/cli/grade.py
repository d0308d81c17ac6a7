"""The `grade` command: grade photographs, print a summary and write a CSV file."""

import argparse
import contextlib
import os
from pathlib import Path

from posterior_pole.cameras.folder import DustLearner
from posterior_pole.cli.output_file import open_output, reserve_output
from posterior_pole.cli.summary import SummaryRow, print_dust, print_summary
from posterior_pole.cli.terminal import print_error, track
from posterior_pole.clinic.grading.active_model import active, model_path
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.result import Failure
from posterior_pole.options import DEFAULT_MODEL

MAX_PRINTED_ROWS = 40
"""This limit applies only when a CSV file holds every row."""


def run(arguments: argparse.Namespace) -> int:
    files = find_photographs(arguments.paths)
    if not any(map(os.path.lexists, files)):
        raise PosteriorPoleError(
            f"{', '.join(map(str, arguments.paths))}: no photographs are there; check the path"
        )
    with reserve_output(arguments.output):
        return _grade(files, _load_grader(arguments), arguments.output, learn_dust=not arguments.keep_dust)


def _load_grader(arguments: argparse.Namespace) -> Grader:
    """Load the named model, or else the dashboard's active one, with the thresholds applied there."""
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
    return grader


def _grade(files: list[Path], grader: Grader, output: Path | None, learn_dust: bool) -> int:
    """Grade the files and return the exit status, which is 1 if any could not be read."""
    summary, errors, learner = [], [], DustLearner()
    embeddings = grader.embed_with(files, learner.assign_profiles if learn_dust else None)
    with open_output(output) if output else contextlib.nullcontext() as writer:
        for outcome in track(map(grader.outcome_of, embeddings), total=len(files), description="Grading"):
            if writer:
                writer.write(outcome)
            if isinstance(outcome, Failure):
                errors.append(outcome.error)
            summary.append(SummaryRow.of(outcome))
    print_summary(summary, limit=MAX_PRINTED_ROWS if output else None)
    print_dust(learner.profiles, summary)
    for error in errors:
        print_error(error)
    return 1 if errors else 0
