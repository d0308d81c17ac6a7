"""Read the label table that a command names, and print tables of results."""

import argparse
from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from posterior_pole.cli.terminal import plain, print_error
from posterior_pole.labels.report import describe
from posterior_pole.labels.tables import read_label_table


def read_and_describe(arguments: argparse.Namespace) -> tuple[pd.DataFrame, list[str]]:
    """Return the label table, and the sentences, also printed, on how it was read and what was left out."""
    table, report = read_label_table(arguments.labels, arguments.pictures, arguments.source)
    sentences = list(describe(report))
    for sentence in sentences:
        print_error(sentence)
    return table, sentences


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    Console().print(table)
