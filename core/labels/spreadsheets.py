"""The cells of a CSV or Excel file, from its header row on."""

import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path

import charset_normalizer
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from posterior_pole.errors import LabelError
from posterior_pole.options import WORKBOOKS

MAX_BYTES = 200_000_000
END = "\uffff"
"""A last row, which an unclosed quotation swallows. The strict reader would also refuse sound files."""

Rows = list[list[str]]


def read_cells(path: Path, as_header: Callable[[list[str]], list[str] | None]) -> pd.DataFrame | None:
    """As text, without empty rows, indexed by the rows' numbers as a spreadsheet shows them.

    `as_header` gives the columns' names if a row is the header. None if no row is.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LabelError(f"{path}: it is larger than {MAX_BYTES // 10**6} MB; is it the label table?")
        is_workbook, found = path.suffix.lower() in WORKBOOKS, []
        for rows in _sheets(path) if is_workbook else _readings(path):
            for number, row in enumerate(rows, 1):
                if header := as_header(row):
                    found.append(_under(header, dict(enumerate(rows[number:], number + 1)), path))
                    break
            if found and not is_workbook:
                break
    except OSError as error:
        raise LabelError(f"{path}: it cannot be opened ({error.strerror or error}); check the path") from None
    except CalamineError as error:
        raise LabelError(f"{path}: it cannot be read as a workbook ({error}); save it again") from None
    if len(found) > 1:
        raise LabelError(f"{path}: {len(found)} of its sheets hold labels; put them on one")
    return found[0] if found else None


def _sheets(path: Path) -> Iterator[Rows]:
    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()

    workbook = CalamineWorkbook.from_path(path)
    for name in workbook.sheet_names:
        yield [
            list(map(text, row))
            for row in workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        ]


def _readings(path: Path) -> Iterator[Rows]:
    """With each separator in turn."""
    text = str(charset_normalizer.from_path(path).best() or "")
    for separator in ",;\t|":
        try:
            rows = [
                [cell.strip() for cell in row]
                for row in csv.reader(io.StringIO(f"{text}\n{END}", None), delimiter=separator)
            ]
            yield rows[:-1] if rows[-1] == [END] else rows
        except csv.Error:
            continue


def _under(header: list[str], rows: dict[int, list[str]], path: Path) -> pd.DataFrame:
    named = [name for name in header if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise LabelError(f"{path}: the header names the column {twice} twice; keep one")
    for number, row in rows.items():
        if row[-1:] and row[-1].endswith(END):
            raise LabelError(f"{path}, row {number}: a quotation mark is never closed; close or remove it")
        if any(row[len(header) :]):
            raise LabelError(f"{path}, row {number}: it has more cells than the header; quote or remove them")
    filled = {number: (row + [""] * len(header))[: len(header)] for number, row in rows.items() if any(row)}
    return pd.DataFrame(list(filled.values()), index=list(filled), columns=header, dtype=str)[named]
