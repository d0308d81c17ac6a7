"""Parse the words that people use for grades, findings and data splits."""

import re

from posterior_pole.terms import FINDINGS, GRADES

LABELS = {"dr_grade": len(GRADES)} | dict.fromkeys(FINDINGS, 2)
"""The number of classes of each label, by the name of its column."""
SPLITS = ("train", "val", "test", "external")
UNGRADABLE = -1

SPLIT_WORDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
GRADE_WORDS = {
    **dict.fromkeys(("no", "none", "normal", "healthy", "no apparent", "nodr"), 0),
    "mild": 1,
    "moderate": 2,
    "severe": 3,
    **dict.fromkeys(("proliferative", "proliferate", "pdr"), 4),
    **dict.fromkeys(("ungradable", "ungradeable"), UNGRADABLE),
}
FLAG_WORDS = {
    **dict.fromkeys(("no", "n", "false", "absent"), 0),
    **dict.fromkeys(("yes", "y", "true", "present"), 1),
}
_FILLER_WORDS = re.compile(r"\b(npdr|dr|diabetic|retinopathy|non ?proliferative)\b")


def parse_split(text: str) -> str:
    return SPLIT_WORDS.get(text.lower(), text.lower())


def parse_grade(text: str) -> int | None:
    """Parse text such as "2", "2,0", "Moderate NPDR" or "2 - moderate". Return None if it is unclear."""
    if (number := _parse_integer(text)) is not None:
        return number if number < len(GRADES) else None
    spaced = re.sub(r"[_()\[\]:]|(?<=\w)-(?=\w)|(?<=\w) - ", " ", text.lower())
    parts = re.fullmatch(r"(?:grade|level|class)? *([0-4]\b)?(.*)", spaced.strip(), re.DOTALL)
    assert parts, "the pattern matches any text"
    grades: set[int | None] = {int(parts[1])} if parts[1] else set()
    if word := " ".join(_FILLER_WORDS.sub("", parts[2]).split()):
        grades.add(GRADE_WORDS.get(word))
    return grades.pop() if len(grades) == 1 else None


def parse_flag(text: str) -> int | None:
    """Parse text such as "1", "yes" or "absent" as 1 or 0. Return None if it is neither."""
    number = _parse_integer(text)
    return number if number in (0, 1) else FLAG_WORDS.get(text.lower())


def _parse_integer(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,9})([.,]0*)?([eE]\+?0+)?", text)
    return int(match[1]) if match else None
