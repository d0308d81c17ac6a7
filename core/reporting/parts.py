"""Define the sections and tables that the Evidence page and the HTML report both draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import plotly.graph_objects as go

SPLIT_NAMES = {
    "train": "Training set",
    "val": "Validation set",
    "test": "Test set",
    "external": "External set",
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Section:
    """Its contents are drawn as Markdown, so they must not hold users' text."""

    title: str
    text: str
    tables: Sequence[Table] = ()
    figures: Sequence[go.Figure] = ()


def format_number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else f"{value:{style}}"


def unbroken(estimate: str) -> str:
    """Make a narrow cell break before an estimate's interval, and not within it."""
    return estimate.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")


def count_photographs(cases: int, patients: int) -> str:
    """Where a set names no patients, each photograph counts as one, so an equal count is left out."""
    photographs = f"{cases:,} photograph{'s' * (cases != 1)}"
    return (
        photographs if patients == cases else f"{photographs} of {patients:,} patient{'s' * (patients != 1)}"
    )


def group_label(group: str) -> str:
    """Turn a group's key, such as "val: aptos", into "Validation set: aptos"."""
    split, colon, source = group.partition(":")
    return SPLIT_NAMES.get(split, split.capitalize()) + colon + source
