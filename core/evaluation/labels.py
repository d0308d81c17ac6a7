"""Read a label table: a row per picture, in which an empty cell means unknown."""

import csv
import io
from pathlib import Path

import charset_normalizer
import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.terms import FINDINGS, GRADES

SPLITS = ("train", "val", "test", "external")
LABELS = {"dr_grade": len(GRADES)} | dict.fromkeys(FINDINGS, 2)
"""Each label's column, and how many values it takes."""
MAX_BYTES = 200_000_000


def read_labels(path: Path) -> pd.DataFrame:
    """The table, indexed by its rows' numbers as a spreadsheet shows them.

    `file` holds paths, resolved against the table's folder. `split`, `patient` and `source` are
    text, and every label is a float column, NaN where unknown, whether the file has it or not.
    """
    table = _cells(path)
    for column in ("split", "patient", "source", *LABELS):
        if column not in table:
            table[column] = ""
    table["split"] = table["split"].str.lower()
    _require(path, table["file"], table["file"] != "", "name a picture")
    _require(path, table["file"], ~table["file"].duplicated(), "list each picture once")
    _require(path, table["split"], table["split"].isin([*SPLITS, ""]), f"use {', '.join(SPLITS)}")
    for column, values in LABELS.items():
        numbers = pd.to_numeric(table[column].str.replace(",", "."), errors="coerce").astype(float)
        valid = numbers.isin(range(values)) | (table[column] == "")
        _require(path, table[column], valid, f"use a whole number from 0 to {values - 1}, or leave it empty")
        table[column] = numbers
    named = table[table["patient"] != ""]
    one_split = named["split"] == named.groupby(["source", "patient"])["split"].transform("first")
    _require(path, named["patient"], one_split, "keep all of a patient's pictures in one split")
    return table.assign(file=pd.Series([path.parent / name for name in table["file"]], table.index, object))


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have any label."""
    return table[table[list(LABELS)].notna().any(axis=1)]


def _cells(path: Path) -> pd.DataFrame:
    """Every cell as text, from the header row on, without empty rows."""
    text = _text(path)
    for separator in ",;\t|":
        try:
            rows = [
                [cell.strip() for cell in row]
                for row in csv.reader(io.StringIO(text, None), delimiter=separator)
            ]
        except csv.Error:
            continue
        for number, row in enumerate(rows, 1):
            header = [cell.lower().replace(" ", "_") for cell in row]
            if "file" in header and not LABELS.keys().isdisjoint(header):
                return _under(header, dict(enumerate(rows[number:], number + 1)), path)
    raise LabelError(
        f"{path}: no row names the columns; save it as CSV, with a header that has `file` "
        "and a label such as `dr_grade`"
    )


def _under(header: list[str], rows: dict[int, list[str]], path: Path) -> pd.DataFrame:
    named = [name for name in header if name]
    if len(set(named)) < len(named):
        raise LabelError(f"{path}: the header names a column twice; keep one of each")
    for number, row in rows.items():
        if any(row[len(header) :]):
            raise LabelError(f"{path}, row {number}: it has more cells than the header; quote or remove them")
    filled = {number: (row + [""] * len(header))[: len(header)] for number, row in rows.items() if any(row)}
    return pd.DataFrame(list(filled.values()), index=list(filled), columns=header, dtype=str)[named]


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LabelError(f"{path}: it is larger than {MAX_BYTES // 10**6} MB; is it the label table?")
        return str(charset_normalizer.from_path(path).best() or "")
    except OSError as error:
        raise LabelError(f"{path}: it cannot be opened ({error.strerror}); check the path") from None


def _require(path: Path, cells: "pd.Series[str]", valid: "pd.Series[bool]", fix: str) -> None:
    wrong = cells[~valid]
    if len(wrong):
        others = f" (and {len(wrong) - 1} more like it)" if len(wrong) > 1 else ""
        raise LabelError(f"{path}, row {wrong.index[0]}: {cells.name} is {wrong.iloc[0]!r}{others}; {fix}")
