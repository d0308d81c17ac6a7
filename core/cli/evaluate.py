"""posterior-pole evaluate"""

import argparse
from pathlib import Path

from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.table import Column, Table

from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.errors import LabelError, PosteriorPoleError
from posterior_pole.evaluation.dataset import FeatureDataset, rows_to_score
from posterior_pole.evaluation.evaluate import measure
from posterior_pole.evaluation.predictions import score_unseen, store_predictions
from posterior_pole.evaluation.robustness import (
    EXPERIMENTS,
    EXPERIMENTS_JSON,
    Experiments,
    pointing,
    under_noise,
)
from posterior_pole.inference.grader import Grader
from posterior_pole.labels.tables import read_labels
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.reporting.chapters import left_out
from posterior_pole.reporting.html_report import html_report
from posterior_pole.reporting.performance import by_group

JSON, HTML = "evidence.json", "report.html"
MOST_NAMED = 20


def run(arguments: argparse.Namespace) -> int:
    table = rows_to_score(
        arguments.labels, read_labels(arguments.labels, arguments.pictures, arguments.source), arguments.split
    )
    grader = Grader(arguments.model or DEFAULT_MODEL, draws=arguments.draws, device=arguments.device)
    model = grader.model
    _write(arguments.output, {})
    peaks = pointing(arguments.lesions, grader, track) if arguments.lesions else None
    cases, errors = FeatureDataset.read(arguments.labels, table, grader, track)
    scored, faults = score_unseen(cases, grader), list(map(str, errors))
    if scored.rows.empty:
        raise LabelError(f"{arguments.labels}: the model learnt from all of these patients; give it others")
    experiments = Experiments(under_noise(scored, grader, arguments.noise, track), peaks)
    measured = {group: measure(scored, group, model.card) for group in scored.groups()}

    evidence = {
        "model": model.title,
        "draws": grader.draws,
        "thresholds": {method: card.policy for method, card in model.card.methods.items()},
        "priors": {
            method: {task: one.settings for task, one in card.heads.items()}
            for method, card in model.card.methods.items()
        },
        "curves": model.history.curves,
        "learnt": scored.learnt,
        "unread": faults,
        "groups": measured,
        **vars(experiments),
    }
    page = html_report(model, scored, measured, experiments, faults)
    _write(
        arguments.output, {JSON: to_json(evidence, indent=1), HTML: page.encode(errors="backslashreplace")}
    )
    if arguments.keep and model.folder:
        _write(model.folder, {EXPERIMENTS: EXPERIMENTS_JSON.dump_json(experiments) + b"\n"})
        store_predictions(scored, model, model.folder)

    summary = by_group(scored, grader.method)
    cases_column, *others = summary.header
    printed = Table(
        Column(cases_column, no_wrap=True),
        *others,
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
        pad_edge=False,
    )
    for row in summary.rows:
        printed.add_row(*(plain(str(cell)) for cell in row))
    Console().print(printed, plain(f"By {grader.name}; see {arguments.output / HTML}. {left_out(scored)}"))
    for fault in faults[:MOST_NAMED]:
        print_error(f"left out {fault}")
    if faults[MOST_NAMED:]:
        print_error(f"and {len(faults) - MOST_NAMED} more, which the report lists")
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
