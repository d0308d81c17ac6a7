"""Read a label table: a row per picture, in which an empty cell means unknown."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.imaging.file_names import from_name
from posterior_pole.labels.class_folders import read_class_folders
from posterior_pole.labels.columns import COLUMNS, match_columns
from posterior_pole.labels.image_paths import PictureIndex
from posterior_pole.labels.report import ImportReport
from posterior_pole.labels.spreadsheets import as_spreadsheet, read_spreadsheet
from posterior_pole.labels.vocabulary import LABELS, SPLITS, UNGRADABLE, parse_flag, parse_grade, parse_split


def read_labels(path: Path, pictures: Path | None = None, source: str | None = None) -> pd.DataFrame:
    """Return the table of `read_label_table` without its report."""
    return read_label_table(path, pictures, source)[0]


def read_label_table(
    labels: Path | pd.DataFrame, pictures: Path | None = None, source: str | None = None
) -> tuple[pd.DataFrame, ImportReport]:
    """Read a CSV file, a workbook, a folder per class or a DataFrame, and report how it was read.

    The table is indexed by row number, as a spreadsheet program shows it. `file` holds paths, looked for
    under `pictures` or else beside the table. `split`, `patient`, `source`, `date` and `eye` are text.
    Every label is a float column, NaN where unknown, whether or not the file has it.

    A DataFrame's rows are numbered by position, and its paths start from the working folder.
    """
    name = table_name(labels)
    cells, report = _read_cells(labels)
    if isinstance(labels, pd.DataFrame):
        index = PictureIndex(pictures or Path())
    else:
        index = PictureIndex(labels if labels.is_dir() else pictures or labels.parent)
    chosen = cells if source is None else cells[cells["source"].str.lower() == source.lower()]
    if source is not None and chosen.empty:
        raise LabelError(f"{name}: no row has the source {source!r}; check its `source` column")
    table = _parse_cells(name, chosen.copy())
    table = _drop_repeats(name, _locate_pictures(name, table, index))
    table = _name_patients(name, table)
    return table, replace(
        report,
        grade_counts=[int((table["dr_grade"] == grade).sum()) for grade in range(LABELS["dr_grade"])],
        unlabelled_rows=table.index.difference(labelled(table).index).tolist(),
        repeated_rows=chosen.index.difference(table.index).tolist(),
        rows_of_other_sources=cells.index.difference(chosen.index).tolist(),
        unlisted_pictures=[] if isinstance(labels, pd.DataFrame) else index.unlisted(cells["file"]),
    )


def table_name(labels: Path | pd.DataFrame) -> str:
    """Return what an error message calls a label table."""
    return "The DataFrame" if isinstance(labels, pd.DataFrame) else str(labels)


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that have any label."""
    return table[table[list(LABELS)].notna().any(axis=1)]


def _read_cells(labels: Path | pd.DataFrame) -> tuple[pd.DataFrame, ImportReport]:
    """Return the table as text, under our names for its columns and with those that it lacks left empty."""
    if isinstance(labels, Path) and labels.is_dir():
        cells, meanings = read_class_folders(labels)
        report = ImportReport(class_folders=meanings)
    else:
        sheet = (
            read_spreadsheet(labels)
            if isinstance(labels, Path)
            else as_spreadsheet(labels, table_name(labels))
        )
        columns = match_columns(sheet.cells, table_name(labels))
        report = ImportReport(
            columns=columns,
            encoding=sheet.encoding,
            merged_ranges=sheet.merged_ranges,
            ignored_columns=[name for name in sheet.cells.columns if name not in columns],
            ignored_sheets=sheet.ignored_sheets,
        )
        cells = sheet.cells.rename(columns=columns)
    return cells.assign(**{column: "" for column in COLUMNS if column not in cells}), report


def _parse_cells(name: str, table: pd.DataFrame) -> pd.DataFrame:
    table["split"] = table["split"].map(parse_split).astype(str)
    _require(name, table["file"], table["file"] != "", "name a picture")
    _require(name, table["split"], table["split"].isin([*SPLITS, ""]), f"use {', '.join(SPLITS)}")
    for column in LABELS:
        cells = table[column]
        if column == "dr_grade":
            parse, allowed = parse_grade, "a whole number from 0 to 4 or a word such as mild"
        else:
            parse, allowed = parse_flag, "0 or 1, or yes or no"
        table[column] = cells.map({cell: parse(cell) for cell in cells.unique() if cell}).astype(float)
        _require(name, cells, table[column].notna() | (cells == ""), f"use {allowed}, or leave it empty")
    table.loc[table["dr_grade"] == UNGRADABLE, ["dr_grade", "ungradable"]] = [np.nan, 1.0]
    return table


def _locate_pictures(name: str, table: pd.DataFrame, index: PictureIndex) -> pd.DataFrame:
    """Replace each name by its file. A missing picture keeps its name, and is reported when it is opened."""
    files = []
    for row, cell in table["file"].items():
        found = index.find(cell)
        if len(found) > 1:
            raise LabelError(
                f"{name}, row {row}: {cell!r} could be {found[0]} or {found[1]}; give its whole path"
            )
        files.append(found[0] if found else index.folder / cell.replace("\\", "/"))
    return table.assign(file=pd.Series(files, table.index, object))


def _drop_repeats(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Keep one of each set of identical rows, and refuse a picture whose rows disagree."""
    table = table[~table.duplicated(["file", "split", "patient", *LABELS])]
    conflicts = table.loc[table["file"].duplicated(), "file"]
    if not conflicts.empty:
        row, file = conflicts.index[0], conflicts.iloc[0]
        first = table.index[table["file"] == file][0]
        raise LabelError(f"{name}, row {row}: {file.name!r} is also in row {first}, which differs; keep one")
    return table


def _name_patients(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Take a missing patient from a file name such as `10_left`, and refuse a patient in two splits."""
    unnamed = table["patient"] == ""
    table.loc[unnamed, "patient"] = [from_name(file.name).identifier for file in table.loc[unnamed, "file"]]
    # Each folder may number its patients from 1.
    folder = table["file"].map(lambda file: str(file.parent)).where(unnamed, "")
    first = table.groupby(["source", table["patient"].str.casefold(), folder])["split"].transform("first")
    in_one_split = (table["split"] == first) | (table["patient"] == "")
    _require(name, table["patient"], in_one_split, "keep all of a patient's pictures in one split")
    return table


def _require(name: str, cells: pd.Series[str], valid: pd.Series[bool], fix: str) -> None:
    """Refuse the table at its first invalid cell, and say how many others there are."""
    wrong = cells[~valid]
    if wrong.empty:
        return
    others = f" (and {len(wrong) - 1} more like it, next in row {wrong.index[1]})" if len(wrong) > 1 else ""
    raise LabelError(f"{name}, row {wrong.index[0]}: {cells.name} is {wrong.iloc[0]!r}{others}; {fix}")
