"""What people call a label table's columns, grades and splits."""

import re

from posterior_pole.terms import FINDINGS, GRADES

LABELS = {"dr_grade": len(GRADES)} | dict.fromkeys(FINDINGS, 2)
"""Each label's column, and how many values it takes."""
SPLITS = ("train", "val", "test", "external")
UNGRADABLE = -1

OTHER_NAMES = {
    "file": ("id_code", "image", "image_name", "filename", "file_name", "image_id", "path"),
    "dr_grade": ("diagnosis", "level", "retinopathy_grade", "grade", "dr_level"),
    "patient": ("patient_id",),
}
SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
GRADE_WORDS = {
    **dict.fromkeys(("no", "none", "normal", "healthy", "no apparent", "nodr"), 0),
    "mild": 1,
    "moderate": 2,
    "severe": 3,
    **dict.fromkeys(("proliferative", "proliferate", "pdr"), 4),
    **dict.fromkeys(("ungradable", "ungradeable"), UNGRADABLE),
}
FLAG_WORDS = dict.fromkeys(("no", "n", "false", "absent"), 0) | dict.fromkeys(
    ("yes", "y", "true", "present"), 1
)
_PADDING = re.compile(r"\b(grade|level|class|npdr|dr|diabetic|retinopathy|non ?proliferative)\b")


def as_header(row: list[str]) -> list[str] | None:
    """A column's own name comes before another name for it."""
    header = ["_".join(cell.lower().split()) for cell in row]
    for name, others in OTHER_NAMES.items():
        if name not in header:
            header = [name if cell in others else cell for cell in header]
    return header if "file" in header and not LABELS.keys().isdisjoint(header) else None


def split_named(text: str) -> str:
    return SPLIT_WORDS.get(text.lower(), text.lower())


def grade_named(text: str) -> int | None:
    """Such as "2", "2,0", "Moderate NPDR" or "2 - moderate". None if it is no grade, or two."""
    if (number := _whole(text)) is not None:
        return number if number < len(GRADES) else None
    words = " ".join(_PADDING.sub("", re.sub(r"[\W_]+", " ", text.lower())).split())
    digit, word = re.match(r"(\d\b)? ?(.*)", words).groups()  # type: ignore[union-attr]
    grades = {*([int(digit)] if digit else []), *([GRADE_WORDS.get(word)] if word else [])}
    return grades.pop() if len(grades) == 1 and grades <= {*GRADE_WORDS.values()} and text[0] != "-" else None


def flag_named(text: str) -> int | None:
    number = _whole(text)
    return number if number in (0, 1) else FLAG_WORDS.get(text.lower())


def _whole(text: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"([0-9]{1,9})([.,]0*)?", text)) else None
