"""Decide which of a table's columns holds the picture, the grade and each other label."""

import re

import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.labels.vocabulary import LABELS, parse_flag, parse_grade

GRADE_OR_PRESENCE = ("dr", "retinopathy", "diabetic_retinopathy")
"""Some tables put the grade under these names, and others only whether there is any retinopathy."""
SYNONYMS: dict[str, list[tuple[str, ...]]] = {
    "file": [
        ("path", "file_path", "image_path"),
        ("file_name", "image_file"),
        ("image_name", "image"),
        ("image_id", "id_code"),
    ],
    "dr_grade": [
        ("dr_icdr", "icdr", "icdr_grade", "final_icdr", "adjudicated_dr_grade"),
        ("diagnosis", "level", "grade", "retinopathy_grade", "dr_level"),
        ("dr_severity", "dr_stage"),
        GRADE_OR_PRESENCE,
    ],
    "patient": [("patient_id",)],
    "dme": [("macular_edema", "macular_oedema", "adjudicated_dme")],
    "myopia": [("myopic_fundus",)],
}
"""A column's own name is preferred, and then each group of other names in turn."""
COLUMNS = ("file", "split", "patient", "source", "date", "eye", *LABELS)
MESSIDOR_1_FILE = r"\d{8}_\d{5}_\d{4}_PP(\.\w+)?"
MAX_NAMED_COLUMNS = 20


def is_header(row: list[str]) -> bool:
    """Return whether a row names both a picture column and a label column."""
    found = {_COLUMN_BY_NAME.get(_normalise(cell)) for cell in row}
    return "file" in found and not found.isdisjoint(LABELS)


def explain_missing_header(row: list[str]) -> str:
    """Say which columns a table has, given its most likely header, and which it still needs."""
    names = [cell for cell in row if cell]
    found = {_COLUMN_BY_NAME.get(_normalise(name)) for name in names}
    needed = []
    if "file" not in found:
        needed.append("a picture column, named for example file, image or path")
    if found.isdisjoint(LABELS):
        needed.append("a label column, named for example dr_grade, level or cataract")
    listed = ", ".join(repr(name[:40]) for name in names[:MAX_NAMED_COLUMNS])
    cause = f"its columns are {listed}" if names else "it is empty"
    return f"{cause}; its header needs {', and '.join(needed)}"


def match_columns(cells: pd.DataFrame, table_name: object) -> dict[str, str]:
    """Return our name for each column of the table that is read, by the table's name for it."""
    matched = {}
    for column in COLUMNS:
        for spellings in ((column,), *SYNONYMS.get(column, [])):
            found = [name for name in cells.columns if _normalise(name) in map(_normalise, spellings)]
            if len(found) > 1:
                raise LabelError(
                    f"{table_name}: both {found[0]!r} and {found[1]!r} could be its {column} column; "
                    f"name the right one {column}, and the other something else"
                )
            if found:
                if spellings != GRADE_OR_PRESENCE or not _is_yes_or_no(cells[found[0]]):
                    matched[found[0]] = column
                break
    if LABELS.keys().isdisjoint(matched.values()):
        raise LabelError(
            f"{table_name}: its retinopathy column holds only 0 and 1, or yes and no, which may mean absent "
            "and present; if they are grades, name the column dr_grade"
        )
    if _is_messidor_1(cells, matched):
        raise LabelError(
            f"{table_name}: this is Messidor-1's table, whose grades 0 to 3 count lesions and are not the "
            "ICDR scale of 0 to 4; add a dr_grade column with ICDR grades"
        )
    return matched


def _is_yes_or_no(cells: pd.Series[str]) -> bool:
    flags = {parse_flag(cell) for cell in cells.unique() if cell}
    return 1 in flags and None not in flags


def _is_messidor_1(cells: pd.DataFrame, matched: dict[str, str]) -> bool:
    """Recognise Messidor-1 by its other columns, since its grade column has the same name as IDRiD's."""
    names = {column: name for name, column in matched.items()}
    if _normalise(names.get("dr_grade", "")) != "retinopathygrade":
        return False
    if 4 in map(parse_grade, cells[names["dr_grade"]].unique()):
        return False
    has_department = "ophthalmologicdepartment" in map(_normalise, cells.columns)
    return has_department or bool(cells[names["file"]].str.fullmatch(MESSIDOR_1_FILE).any())


def _normalise(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


_COLUMN_BY_NAME = {
    _normalise(name): column
    for column in COLUMNS
    for spellings in ((column,), *SYNONYMS.get(column, []))
    for name in spellings
}
