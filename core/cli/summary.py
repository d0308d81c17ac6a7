"""The table that `grade` prints."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from posterior_pole.cli.terminal import plain
from posterior_pole.inference.result import Failure, Result
from posterior_pole.referral.decision import Decision, Verdict, tally
from posterior_pole.terms import NOTICE

WIDE = 120
STYLES = {Decision.URGENT: "bold red", Decision.REFER: "dark_orange", Decision.ROUTINE: "green"}


@dataclass(frozen=True, slots=True)
class Line:
    """The little that is kept of each outcome until the end of a long run."""

    name: str
    verdict: Verdict
    grade: str = "-"
    referable: str = "-"

    @classmethod
    def of(cls, outcome: Result | Failure) -> Self:
        if isinstance(outcome, Failure) or outcome.grade is None:
            return cls(outcome.name, outcome.verdict)
        return cls(outcome.name, outcome.verdict, str(outcome.grade), str(outcome.referable))


def _shared_folder(names: Sequence[str]) -> str:
    try:
        return os.path.commonpath([name.rpartition(os.sep)[0] for name in names])
    except ValueError:  # Some are absolute and some relative.
        return ""


def print_summary(lines: Sequence[Line], most: int | None) -> None:
    """The `most` pressing cases, then a count of each decision."""
    console = Console()
    if not console.is_terminal:
        console.width = 200
    folder = _shared_folder([line.name for line in lines])
    brief = console.width < WIDE
    table = Table(
        Column("File", overflow="fold", max_width=console.width // 3),
        Column("Decision", no_wrap=True),
        Column("Grade", justify="center", no_wrap=True),
        Column("Referable\n(95% interval)", no_wrap=True),
        Column("Main reason" if brief else "Reason", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for line in sorted(lines, key=lambda line: line.verdict.rank)[:most]:
        decision = Text(line.verdict.label.lower(), STYLES.get(line.verdict.decision, "yellow"))
        name = line.name.removeprefix(folder + os.sep) if folder else line.name
        reason = line.verdict.reasons[0] if brief else line.verdict.reason
        table.add_row(plain(name), decision, line.grade, line.referable, plain(reason))
    if folder:
        console.print(plain(f"In {folder}:"))
    console.print(table)
    if table.row_count < len(lines):
        console.print(plain(f"These are the {table.row_count} most pressing; the CSV file has them all."))
    counts = tally(line.verdict.decision for line in lines)
    totals = ", ".join(f"{count} {decision.label.lower()}" for decision, count in counts.items())
    console.print(plain(f"{len(lines)} {'file' if len(lines) == 1 else 'files'}: {totals}. {NOTICE}"))
