"""Grade whatever a notebook holds, and answer with a DataFrame."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.imaging.io.reader import Source, Upload, is_one_source, name_of
from posterior_pole.imaging.metadata import identify
from posterior_pole.inference.table import COLUMNS, TEXT_COLUMNS, WHOLE_NUMBER_COLUMNS, as_row
from posterior_pole.models.pooling import FEATURES
from posterior_pole.progress import Track

if TYPE_CHECKING:
    from posterior_pole.inference.grader import Grader

Sources = Source | Iterable[Source] | pd.DataFrame
TYPES = (
    dict.fromkeys(COLUMNS, "float64")
    | dict.fromkeys(TEXT_COLUMNS, "str")
    | dict.fromkeys(WHOLE_NUMBER_COLUMNS, "Int64")
)


def grade_table(grader: Grader, sources: Sources, learn_dust: bool, track: Track) -> pd.DataFrame:
    photographs, index = _listed(sources)
    outcomes = track(
        grader.grade_all(photographs, learn_dust=learn_dust), total=len(photographs), description="Grading"
    )
    rows = [as_row(outcome, identify(source)) for outcome, source in zip(outcomes, photographs, strict=True)]
    return pd.DataFrame(rows, index, list(COLUMNS)).astype(TYPES)


def feature_table(grader: Grader, sources: Sources, learn_dust: bool, track: Track) -> pd.DataFrame:
    photographs, index = _listed(sources)
    features = np.full((len(photographs), FEATURES), np.nan, np.float32)
    embeddings = grader.embed(photographs, learn_dust=learn_dust)
    for row, embedding in enumerate(track(embeddings, total=len(photographs), description="Reading")):
        if isinstance(embedding, UnreadableFileError):
            warnings.warn(str(embedding), stacklevel=3)
        else:
            features[row] = embedding.features.numpy()
    return pd.DataFrame(
        features, pd.Index(map(name_of, photographs), name="file") if index is None else index
    )


def _listed(sources: Sources) -> tuple[list[Source], pd.Index[Any] | None]:
    """Return the photographs, and the caller's index if there is one. Otherwise folders are searched."""
    if isinstance(sources, pd.DataFrame | pd.Series):
        return photographs_in(sources), sources.index
    given: Iterable[Any] = [sources] if is_one_source(sources) else sources  # type: ignore[assignment]
    return [photograph for source in given for photograph in _within(source)], None


def photographs_in(table: pd.DataFrame | pd.Series[Any]) -> list[Source]:
    """Return a source per row. An empty cell becomes an empty file, so that its row gets an error."""
    cells = _file_column(table) if isinstance(table, pd.DataFrame) else table
    return [
        Upload(f"row {label}", b"") if pd.api.types.is_scalar(cell) and (pd.isna(cell) or not cell) else cell
        for label, cell in cells.items()
    ]


def _file_column(table: pd.DataFrame) -> pd.Series[Any]:
    found = [place for place, name in enumerate(table.columns) if str(name).strip().lower() == "file"]
    if len(found) != 1:
        raise PosteriorPoleError(
            f"the DataFrame needs one column named file, and has {', '.join(map(str, table.columns))}; "
            "rename the column of paths, or pass that column alone"
        )
    return table.iloc[:, found[0]]


def _within(source: Source) -> list[Source]:
    if not (isinstance(source, str | os.PathLike) and Path(source).is_dir()):
        return [source]
    if not (files := find_photographs([source])):
        raise PosteriorPoleError(f"{source}: no photographs are there; check the path")
    return list(files)
