"""Read a label table: a row per picture, in which an empty cell means unknown."""

from pathlib import Path

import numpy as np
import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.imaging.file_names import from_name
from posterior_pole.labels.class_folders import read_class_folders
from posterior_pole.labels.image_paths import PictureIndex
from posterior_pole.labels.spreadsheets import read_cells
from posterior_pole.labels.vocabulary import (
    LABELS,
    SPLITS,
    UNGRADABLE,
    as_header,
    flag_named,
    grade_named,
    split_named,
)


def read_labels(path: Path, pictures: Path | None = None, source: str | None = None) -> pd.DataFrame:
    """A CSV file, a workbook or a folder per class, indexed by its rows' numbers as a spreadsheet shows them.

    `file` holds paths, looked for under `pictures` or else beside the table. `split`, `patient` and `source`
    are text, and every label is a float column, NaN where unknown, whether the file has it or not.
    """
    table = read_class_folders(path) if path.is_dir() else read_cells(path, as_header)
    if table is None:
        raise LabelError(
            f"{path}: no row names the columns; give it a header with the picture, such as `file` or "
            "`image`, and a label, such as `dr_grade` or `level`"
        )
    for column in ("split", "patient", "source", *LABELS):
        if column not in table:
            table[column] = ""
    if source is not None:
        if not (within := table["source"].str.lower() == source.lower()).any():
            raise LabelError(f"{path}: no row has the source {source!r}; check its `source` column")
        table = table[within].copy()
    table["split"] = table["split"].map(split_named).astype(str)
    _require(path, table["file"], table["file"] != "", "name a picture")
    _require(path, table["split"], table["split"].isin([*SPLITS, ""]), f"use {', '.join(SPLITS)}")
    table = _with_numbers(path, table)
    table = _located(path, table, PictureIndex(path if path.is_dir() else pictures or path.parent))
    # As in EyePACS, whose `10_left` and `10_right` would otherwise count as two people.
    unnamed = table["patient"] == ""
    table.loc[unnamed, "patient"] = [from_name(file.name).code for file in table.loc[unnamed, "file"]]
    folder = table["file"].map(lambda file: str(file.parent)).where(unnamed, "")  # Each may number from 1.
    first = table.groupby(["source", table["patient"].str.casefold(), folder])["split"].transform("first")
    one_split = (table["split"] == first) | (table["patient"] == "")
    _require(path, table["patient"], one_split, "keep all of a patient's pictures in one split")
    return table


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have any label."""
    return table[table[list(LABELS)].notna().any(axis=1)]


def _with_numbers(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    for column in LABELS:
        cells, is_grade = table[column], column == "dr_grade"
        meanings = {cell: (grade_named if is_grade else flag_named)(cell) for cell in cells.unique() if cell}
        table[column] = cells.map(meanings).astype(float)
        fix = "a whole number from 0 to 4 or a word such as mild" if is_grade else "0 or 1, or yes or no"
        _require(path, cells, table[column].notna() | (cells == ""), f"use {fix}, or leave it empty")
    table.loc[table["dr_grade"] == UNGRADABLE, ["dr_grade", "ungradable"]] = [np.nan, 1.0]
    return table


def _located(path: Path, table: pd.DataFrame, pictures: PictureIndex) -> pd.DataFrame:
    """A picture that is missing keeps its name, and is reported by whatever opens it."""
    cells, files = table["file"], []
    for row, cell in cells.items():
        found = pictures.named(cell)
        if len(found) > 1:
            raise LabelError(
                f"{path}, row {row}: {cell!r} could be {found[0]} or {found[1]}; give its folder and "
                "extension"
            )
        files.append(found[0] if found else pictures.folder / cell)
    table = table.assign(file=pd.Series(files, table.index, object))
    table = table[~table.duplicated(["file", "split", "patient", *LABELS])]
    for row, file in table.loc[table["file"].duplicated(), "file"].items():
        first = table.index[table["file"] == file][0]
        raise LabelError(f"{path}, row {row}: {file.name!r} is also in row {first}, which differs; keep one")
    return table


def _require(path: Path, cells: "pd.Series[str]", valid: "pd.Series[bool]", fix: str) -> None:
    wrong = cells[~valid]
    if len(wrong):
        others = (
            f" (and {len(wrong) - 1} more like it, next in row {wrong.index[1]})" if len(wrong) > 1 else ""
        )
        raise LabelError(f"{path}, row {wrong.index[0]}: {cells.name} is {wrong.iloc[0]!r}{others}; {fix}")
