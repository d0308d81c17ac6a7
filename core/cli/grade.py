"""The `grade` command: grade photographs, print a summary and write a CSV file."""

import argparse
import contextlib
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from posterior_pole.cameras.coverage import compared_cameras
from posterior_pole.cameras.folder import DustLearner
from posterior_pole.cli.maps import MapWriter, without_overlays
from posterior_pole.cli.output_file import open_output, reserve_output
from posterior_pole.cli.summary import SummaryRow, print_dust, print_summary
from posterior_pole.cli.terminal import print_error, track
from posterior_pole.clinic.grading.active_model import active, model_path, model_stack, new_model_is_waiting
from posterior_pole.clinic.grading.camera_models import CameraModels
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.imaging.metadata import identify
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.result import Failure, Result
from posterior_pole.options import DEFAULT_MODEL

MAX_PRINTED_ROWS = 40
"""This limit applies only when a CSV file holds every row."""


def run(arguments: argparse.Namespace) -> int:
    files = without_overlays(find_photographs(arguments.paths))
    if not any(map(os.path.lexists, files)):
        raise PosteriorPoleError(
            f"{', '.join(map(str, arguments.paths))}: no photographs are there; check the path"
        )
    maps = MapWriter(arguments.maps, files) if arguments.maps else None
    with reserve_output(arguments.output):
        store = None if arguments.model and arguments.default_thresholds else Store.existing()
        grader, learner = _load_grader(arguments, store), DustLearner()
        embeddings = grader.embed_with(files, None if arguments.keep_dust else learner.assign_profiles)
        outcomes: Iterable[Result | Failure] = map(grader.outcome_of, embeddings)
        if store and not arguments.model:
            prepare = partial(_as_asked, arguments, store)
            models = CameraModels(store, grader, model_stack(store), prepare)
            outcomes = models.outcomes_of_files(files, embeddings, learner.assigned)
        if maps:
            outcomes = maps.passing(outcomes, grader, learner.assigned)
        status = _report(track(outcomes, total=len(files), description="Grading"), learner, arguments.output)
    return max(status, maps.report()) if maps else status


def _load_grader(arguments: argparse.Namespace, store: Store | None) -> Grader:
    """Load the named model, or else the dashboard's active one, with the thresholds applied there."""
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
    if store and arguments.model == DEFAULT_MODEL and new_model_is_waiting(store):
        print_error(f"using {grader.name}; the dashboard still grades with the earlier model")
    if arguments.model and grader.model.folder and (compared := compared_cameras(grader.model.folder)):
        names = ", ".join(camera.signature.label for camera in compared)
        print_error(f"{grader.model.name} was compared only on {names}; elsewhere it may miss more disease")
    return grader


def _as_asked(arguments: argparse.Namespace, store: Store, other: FeatureGrader) -> FeatureGrader:
    """Give the command's options to the model for a camera on which the active one was not compared."""
    other = type(other)(other.model, method=arguments.method, draws=arguments.draws, device=arguments.device)
    other = other if arguments.default_thresholds else as_applied(store, other)
    print_error(f"using {other.name} for cameras on which that model was not compared")
    return other


def _report(outcomes: Iterable[Result | Failure], learner: DustLearner, output: Path | None) -> int:
    """Write and print the outcomes, and return the exit status, which is 1 if any file could not be read."""
    summary, errors = [], []
    with open_output(output) if output else contextlib.nullcontext() as writer:
        for outcome in outcomes:
            if writer:
                writer.write(outcome, identify(outcome.name))
            if isinstance(outcome, Failure):
                errors.append(outcome.error)
            summary.append(SummaryRow.of(outcome))
    print_summary(summary, limit=MAX_PRINTED_ROWS if output else None)
    print_dust(learner.profiles, summary)
    for error in errors:
        print_error(error)
    return 1 if errors else 0
