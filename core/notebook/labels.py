"""Read the labels that a notebook passes, and warn of whatever is left out."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from posterior_pole.labels.report import ImportReport, describe_doubts, describe_omissions
from posterior_pole.labels.tables import read_label_table, table_name

Labels = pd.DataFrame | str | os.PathLike[str]


def read_given(
    labels: Labels, pictures: str | os.PathLike[str] | None
) -> tuple[str, pd.DataFrame, ImportReport]:
    """Return the table's name for error messages, the table, and how it was read."""
    given = labels if isinstance(labels, pd.DataFrame) else Path(labels)
    table, report = read_label_table(given, Path(pictures) if pictures else None)
    return table_name(given), table, report


def warn_of(report: ImportReport, left_out: Iterable[object]) -> None:
    sentences = [*describe_doubts(report), *describe_omissions(report), *map(str, left_out)]
    if text := "\n".join(filter(None, sentences)):
        warnings.warn(text, stacklevel=3)
