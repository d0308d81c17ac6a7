"""Run `posterior-pole evaluate`, which scores a model against a label table."""

import argparse

from rich.console import Console

from posterior_pole.cli.tables import print_table, read_and_describe
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.evaluation.dataset import rows_to_score
from posterior_pole.evaluation.predictions import store_predictions
from posterior_pole.inference.grader import Grader
from posterior_pole.models.bundle import writing
from posterior_pole.options import DEFAULT_MODEL
from posterior_pole.reporting.chapters import left_out
from posterior_pole.reporting.evidence import HTML, gather_evidence, write_files
from posterior_pole.reporting.performance import by_group

MAX_ERRORS_SHOWN = 20


def run(arguments: argparse.Namespace) -> int:
    table, table_notes = read_and_describe(arguments)
    table = rows_to_score(arguments.labels, table, arguments.split)
    grader = Grader(arguments.model or DEFAULT_MODEL, draws=arguments.draws, device=arguments.device)
    write_files(arguments.output, {})
    evidence = gather_evidence(
        arguments.labels, table, grader, track, arguments.noise, arguments.damage, arguments.lesions
    )
    evidence.save(arguments.output, table_notes)
    model, scored, faults = grader.model, evidence.scored, evidence.errors
    if arguments.keep and model.folder:
        with writing(model.folder):
            evidence.experiments.save(model.folder)
            store_predictions(scored, model, model.folder)

    summary = by_group(scored, grader.method, model.card.own_tasks)
    print_table(summary.header, summary.rows)
    Console().print(
        plain(f"Graded by {grader.name}. The report is {arguments.output / HTML}. {left_out(scored)}")
    )
    for fault in faults[:MAX_ERRORS_SHOWN]:
        print_error(f"left out {fault}")
    if faults[MAX_ERRORS_SHOWN:]:
        print_error(f"and {len(faults) - MAX_ERRORS_SHOWN} more, which the report lists")
    return 1 if faults else 0
