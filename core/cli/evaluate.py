"""Run `posterior-pole evaluate`, which scores a model against a label table."""

import argparse
from pathlib import Path

from pydantic_core import to_json
from rich.console import Console

from posterior_pole.cli.tables import print_table, read_and_describe
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.errors import LabelError, PosteriorPoleError
from posterior_pole.evaluation.dataset import FeatureDataset, rows_to_score
from posterior_pole.evaluation.evaluate import evaluate_group
from posterior_pole.evaluation.pointing import pointing_game
from posterior_pole.evaluation.predictions import score_unseen, store_predictions
from posterior_pole.evaluation.robustness import (
    Experiments,
    under_noise,
)
from posterior_pole.evaluation.under_damage import under_damage
from posterior_pole.inference.grader import Grader
from posterior_pole.models.bundle import writing
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.reporting.chapters import left_out
from posterior_pole.reporting.html_report import html_report
from posterior_pole.reporting.performance import by_group

JSON, HTML = "evidence.json", "report.html"
MAX_ERRORS_SHOWN = 20


def run(arguments: argparse.Namespace) -> int:
    table, table_notes = read_and_describe(arguments)
    table = rows_to_score(arguments.labels, table, arguments.split)
    grader = Grader(arguments.model or DEFAULT_MODEL, draws=arguments.draws, device=arguments.device)
    model = grader.model
    _write(arguments.output, {})
    peaks = pointing_game(arguments.lesions, grader, track) if arguments.lesions else None
    cases, errors = FeatureDataset.read(arguments.labels, table, grader, track)
    scored, faults = score_unseen(cases, grader), list(map(str, errors))
    if scored.rows.empty:
        raise LabelError(
            f"{arguments.labels}: the model was trained on all of these patients; give it others"
        )
    experiments = Experiments(
        under_noise(scored, grader, arguments.noise, track),
        peaks,
        under_damage(scored, grader, arguments.damage, track),
    )
    evaluations = {group: evaluate_group(scored, group, model.card) for group in scored.groups()}

    evidence = {
        "model": model.title,
        "draws": grader.draws,
        "thresholds": {method: card.policy for method, card in model.card.methods.items()},
        "priors": {
            method: {task: head.settings for task, head in card.heads.items()}
            for method, card in model.card.methods.items()
        },
        "curves": model.history.curves,
        "learnt": scored.learnt,
        "unread": faults,
        "groups": evaluations,
        **vars(experiments),
    }
    page = html_report(model, scored, evaluations, experiments, table_notes, faults)
    _write(
        arguments.output,
        {JSON: to_json(evidence, indent=1, by_alias=True), HTML: page.encode(errors="backslashreplace")},
    )
    if arguments.keep and model.folder:
        with writing(model.folder):
            experiments.save(model.folder)
            store_predictions(scored, model, model.folder)

    summary = by_group(scored, grader.method)
    print_table(summary.header, summary.rows)
    Console().print(
        plain(f"Graded by {grader.name}. The report is {arguments.output / HTML}. {left_out(scored)}")
    )
    for fault in faults[:MAX_ERRORS_SHOWN]:
        print_error(f"left out {fault}")
    if faults[MAX_ERRORS_SHOWN:]:
        print_error(f"and {len(faults) - MAX_ERRORS_SHOWN} more, which the report lists")
    return 1 if faults else 0


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise PosteriorPoleError(
            f"{folder}: it cannot be written ({error.strerror}); name another folder"
        ) from None
