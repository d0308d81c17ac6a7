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
_PICTURE = {name.replace("_", "") for name in ("file", *OTHER_NAMES["file"])}
_PADDING = re.compile(r"\b(npdr|dr|diabetic|retinopathy|non ?proliferative)\b")


def as_header(row: list[str]) -> list[str] | None:
    """A column's own name comes before another name for it."""
    if not any(_bare(cell.lower()) in _PICTURE for cell in row):
        return None
    header = ["_".join(cell.lower().split()) for cell in row]
    names = dict.fromkeys(("split", "source", *LABELS), ()) | OTHER_NAMES
    for name, others in names.items():
        for spellings in ([name], others):
            if name not in header:
                header = [name if _bare(cell) in map(_bare, spellings) else cell for cell in header]
    return header if "file" in header and not LABELS.keys().isdisjoint(header) else None


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def split_named(text: str) -> str:
    return SPLIT_WORDS.get(text.lower(), text.lower())


def grade_named(text: str) -> int | None:
    """Such as "2", "2,0", "Moderate NPDR" or "2 - moderate". None if it is no grade, or two."""
    if (number := _whole(text)) is not None:
        return number if number < len(GRADES) else None
    spaced = re.sub(r"[_()\[\]:]|(?<=\w)-(?=\w)|(?<=\w) - ", " ", text.lower())
    parts = re.fullmatch(r"(?:grade|level|class)? *([0-4]\b)?(.*)", spaced.strip())
    digit, word = (parts[1], " ".join(_PADDING.sub("", parts[2]).split())) if parts else ("", "")
    grades = {*([int(digit)] if digit else []), *([GRADE_WORDS.get(word)] if word else [])}
    return grades.pop() if len(grades) == 1 else None


def flag_named(text: str) -> int | None:
    number = _whole(text)
    return number if number in (0, 1) else FLAG_WORDS.get(text.lower())


def _whole(text: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"([0-9]{1,9})([.,]0*)?", text)) else None
