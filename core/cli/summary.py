"""The table that `grade` prints."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from posterior_pole.cameras.learning import FEWEST_PHOTOGRAPHS
from posterior_pole.cameras.profile import Profile
from posterior_pole.cli.terminal import plain
from posterior_pole.imaging.identity import Eye
from posterior_pole.imaging.metadata import identify
from posterior_pole.inference.result import Failure, Result
from posterior_pole.referral.decision import Decision, Verdict, tally
from posterior_pole.terms import NOTICE

MIN_COLUMNS_FOR_ALL_REASONS = 120
MAX_NAMED_FILES = 10
STYLES = {Decision.URGENT: "bold red", Decision.REFER: "dark_orange", Decision.ROUTINE: "green"}


@dataclass(frozen=True, slots=True)
class SummaryRow:
    """What the table shows of one file. A long run keeps only this, to save memory."""

    name: str
    verdict: Verdict
    specks: int = 0
    grade: str = "-"
    referable: str = "-"
    looks_like: Eye | None = None
    """This is the eye that the picture shows, if its name or tags state the other."""

    @classmethod
    def of(cls, outcome: Result | Failure) -> Self:
        if isinstance(outcome, Failure):
            return cls(outcome.name, outcome.verdict)
        specks = outcome.dust.specks if outcome.dust else 0
        anatomy = outcome.anatomy
        looks_like = anatomy.eye if anatomy and anatomy.contradicts(identify(outcome.name).eye) else None
        row = cls(outcome.name, outcome.verdict, specks, looks_like=looks_like)
        if outcome.grade is None:
            return row
        return replace(row, grade=str(outcome.grade), referable=str(outcome.referable))


def _shared_folder(names: Sequence[str]) -> str:
    try:
        return os.path.commonpath([name.rpartition(os.sep)[0] for name in names])
    except ValueError:  # Some are absolute and some relative.
        return ""


def print_summary(rows: Sequence[SummaryRow], limit: int | None) -> None:
    """Print up to `limit` files, the most urgent first, and then a count of each decision."""
    console = Console()
    if not console.is_terminal:
        console.width = 200
    folder = _shared_folder([row.name for row in rows])
    narrow = console.width < MIN_COLUMNS_FOR_ALL_REASONS
    table = Table(
        Column("File", overflow="fold", max_width=console.width // 3),
        Column("Decision", no_wrap=True),
        Column("Grade", justify="center", no_wrap=True),
        Column("Referable\n(95% interval)", no_wrap=True),
        Column("Main reason" if narrow else "Reason", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in sorted(rows, key=lambda row: row.verdict.rank)[:limit]:
        decision = Text(row.verdict.label.lower(), STYLES.get(row.verdict.decision, "yellow"))
        name = row.name.removeprefix(folder + os.sep) if folder else row.name
        reason = row.verdict.headline if narrow else row.verdict.reason
        table.add_row(plain(name), decision, row.grade, row.referable, plain(reason))
    if folder:
        console.print(plain(f"In {folder}:"))
    console.print(table)
    if table.row_count < len(rows):
        console.print(plain(f"These are the {table.row_count} most urgent; the CSV file has them all."))
    counts = tally(row.verdict.decision for row in rows)
    totals = ", ".join(f"{count} {decision.label.lower()}" for decision, count in counts.items())
    console.print(plain(f"{len(rows)} {'file' if len(rows) == 1 else 'files'}: {totals}. {NOTICE}"))
    _print_other_eyes(rows)


def _print_other_eyes(rows: Sequence[SummaryRow]) -> None:
    console, contradicted = Console(soft_wrap=True), [row for row in rows if row.looks_like]
    for row in contradicted[:MAX_NAMED_FILES]:
        console.print(plain(f"{row.name} looks like a {row.looks_like} eye, but is stated to be the other."))
    if (more := len(contradicted) - MAX_NAMED_FILES) > 0:
        console.print(plain(f"So it is with {more} more; see eye_mismatch in the CSV file of --output."))
    if contradicted:
        console.print(plain("Check which eye was photographed. Some cameras invert their pictures."))


def print_dust(profiles: Sequence[Profile], rows: Sequence[SummaryRow]) -> None:
    """Say what was learnt of each camera that had enough photographs, and how much was left out."""
    console = Console(soft_wrap=True)
    for profile in profiles:
        if profile.photographs >= FEWEST_PHOTOGRAPHS:
            count = len(profile.specks)
            found = f"{count} {'speck' if count == 1 else 'specks'} of dust" if count else "no dust"
            line = f"{profile.signature.label}: {found} found in {profile.photographs} photographs."
            console.print(plain(line))
    if cleaned := sum(row.specks > 0 for row in rows):
        line = f"Dust was left out of {cleaned} of {len(rows)} files. --keep-dust grades them as they are."
        console.print(plain(line))
