"""What a page of evidence is made of. None of it holds users' text."""

from collections.abc import Sequence
from dataclasses import dataclass

import plotly.graph_objects as go


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Section:
    title: str
    words: str
    tables: Sequence[Table] = ()
    figures: Sequence[go.Figure] = ()


def figure_of(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else f"{value:{style}}"
