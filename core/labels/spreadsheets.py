"""Read the cells of a CSV file or a workbook, from its header row on."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import chardetng_py
import pandas as pd
import webencodings
from python_calamine import CalamineError, CalamineWorkbook

from posterior_pole.errors import LabelError
from posterior_pole.labels.columns import explain_missing_header, is_header
from posterior_pole.options import WORKBOOKS

MAX_BYTES = 200_000_000
SEPARATORS = ",;\t|"
SENTINEL = "\uffff"
"""This is parsed as an extra last row. If it ends up inside a cell, a quotation mark was never closed."""
ODS_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")')


@dataclass(frozen=True)
class _Sheet:
    rows: list[list[str]]
    name: str = ""
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]] = ()
    """The first and last `(row, column)` of each merged range, counted from 0."""
    encoding: str = ""


@dataclass(frozen=True, eq=False)
class Spreadsheet:
    cells: pd.DataFrame
    """The rows that are not empty, as text, indexed by their numbers as a spreadsheet program shows them."""
    merged_ranges: int = 0
    ignored_sheets: list[str] = field(default_factory=list)
    encoding: str = ""


def read_spreadsheet(path: Path) -> Spreadsheet:
    is_workbook = path.suffix.lower() in WORKBOOKS
    tables, ignored, likeliest_header = [], [], list[str]()
    for sheet in _sheets(path):
        header_row = next((number for number, row in enumerate(sheet.rows) if is_header(row)), None)
        if header_row is not None:
            tables.append((sheet, header_row))
            if not is_workbook:
                break
        elif any(map(any, sheet.rows)):
            likeliest_header = max(likeliest_header, *sheet.rows[:20], key=_count_filled)
            ignored.append(sheet.name)
    if not tables:
        raise LabelError(f"{path}: {explain_missing_header(likeliest_header)}")
    if len(tables) > 1:
        raise LabelError(f"{path}: {len(tables)} of its sheets hold labels; put them on one")
    sheet, header_row = tables[0]
    if _is_ods(path):
        _refuse_merged_rows(path)
    merged_ranges = _fill_merged_cells(sheet, header_row)
    cells = _cells_under_header(sheet, header_row, path)
    return Spreadsheet(cells, merged_ranges, ignored if is_workbook else [], sheet.encoding)


def as_spreadsheet(table: pd.DataFrame, name: str) -> Spreadsheet:
    """Turn a DataFrame's cells into text, as saving it would. Its rows are numbered from 0."""
    header = list(map(_as_text, table.columns))
    if not is_header(header):
        raise LabelError(f"{name}: {explain_missing_header(header)}")
    rows = [list(map(_as_text, row)) for row in table.astype(object).where(table.notna(), "").to_numpy()]
    cells = _cells_under_header(_Sheet([header, *rows]), 0, name)
    return Spreadsheet(cells.set_axis(cells.index - 2))


def all_rows(path: Path) -> Iterator[list[str]]:
    """Yield every row of every sheet, header or not. A CSV file's rows come once per possible separator."""
    for sheet in _sheets(path):
        yield from sheet.rows


def _sheets(path: Path) -> Iterator[_Sheet]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LabelError(f"{path}: it is larger than {MAX_BYTES // 10**6} MB; is it the label table?")
        yield from _workbook_sheets(path) if path.suffix.lower() in WORKBOOKS else _csv_parsings(path)
    except OSError as error:
        raise LabelError(f"{path}: it cannot be opened ({error.strerror or error}); check the path") from None
    except CalamineError as error:
        raise LabelError(f"{path}: it cannot be read as a workbook ({error}); save it again") from None


def _is_ods(path: Path) -> bool:
    return path.suffix.lower() == ".ods"


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _as_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _workbook_sheets(path: Path) -> Iterator[_Sheet]:
    workbook = CalamineWorkbook.from_path(path)
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=not _is_ods(path))
        rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        yield _Sheet(rows, name, () if _is_ods(path) else sheet.merged_cell_ranges or ())


def _csv_parsings(path: Path) -> Iterator[_Sheet]:
    """Parse the file with each separator in turn."""
    content = path.read_bytes()
    try:  # This is how a browser does it: by the byte order mark, or else with Firefox's detector.
        text, encoding = webencodings.decode(content, chardetng_py.detect(content, allow_utf8=True), "strict")
    except UnicodeDecodeError:
        raise LabelError(f"{path}: it is not text in a known encoding; save it as CSV UTF-8") from None
    text = text.replace("\0", "")  # Fixed-width exports pad their cells with it.
    for separator in SEPARATORS:
        try:
            reader = csv.reader(io.StringIO(f"{text}\n{SENTINEL}", None), delimiter=separator)
            rows = [[cell.strip() for cell in row] for row in reader]
        except csv.Error:
            continue
        yield _Sheet(rows[:-1] if rows[-1] == [SENTINEL] else rows, encoding=encoding.name)


def _refuse_merged_rows(ods: Path) -> None:
    """Refuse merged rows, which Calamine cannot list in this format. All but the first would seem empty."""
    if ODS_MERGED_ROWS.search(zipfile.Path(ods, "content.xml").read_bytes()):
        raise LabelError(f"{ods}: it has cells merged across rows; unmerge and fill them, or save as .xlsx")


def _fill_merged_cells(sheet: _Sheet, header_row: int) -> int:
    """Copy the value of each merged range below the header to all its cells, and count the ranges."""
    filled = 0
    for (top, left), (bottom, right) in sheet.merged:
        is_subheading = right - left + 1 >= _count_filled(sheet.rows[header_row])
        if header_row < top < len(sheet.rows) and left < len(sheet.rows[top]) and not is_subheading:
            filled += 1
            for row in sheet.rows[top : bottom + 1]:
                row[left : right + 1] = [sheet.rows[top][left] for _ in row[left : right + 1]]
    return filled


def _cells_under_header(sheet: _Sheet, header_row: int, path: Path | str) -> pd.DataFrame:
    header, rows = sheet.rows[header_row], {}
    for name, count in Counter(header).items():
        if name and count > 1:
            raise LabelError(f"{path}: the header names the column {name!r} twice; keep one")
    for number, row in enumerate(sheet.rows[header_row + 1 :], header_row + 2):
        if row and row[-1].endswith(SENTINEL):
            raise LabelError(f"{path}, row {number}: a quotation mark is never closed; close or remove it")
        if any(row[len(header) :]):
            raise LabelError(f"{path}, row {number}: it has more cells than the header; quote or remove them")
        if any(row):
            rows[number] = (row + [""] * len(header))[: len(header)]
    names = [name or f"unnamed column {number}" for number, name in enumerate(header, 1)]
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=str)
    return cells[[name for name in names if name in header or (cells[name] != "").any()]]
