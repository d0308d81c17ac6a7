"""A folder per class, read as a label table."""

import re
from pathlib import Path

import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.labels.vocabulary import SPLITS, flag_named, grade_named, split_named
from posterior_pole.terms import FINDINGS


def read_class_folders(folder: Path) -> pd.DataFrame:
    """Such as `mild/a.jpg` or `test/cataract/b.jpg`. A `normal` eye lacks each finding that has a folder."""
    files = [file.relative_to(folder) for file in find_photographs([folder])]
    labels = {parent: _labels(folder, parent) for parent in dict.fromkeys(file.parent for file in files)}
    findings = FINDINGS.keys() & {name for one in labels.values() for name in one}
    for parent, one in labels.items():
        if {"normal", "healthy"} & set(map(_word, parent.parts)):
            one |= dict.fromkeys(findings - one.keys(), "0")
    rows = [{"file": file.as_posix(), **labels[file.parent]} for file in files]
    if not rows:
        raise LabelError(f"{folder}: no photographs are there; check the path")
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=str).fillna("")


def _labels(folder: Path, parent: Path) -> dict[str, str]:
    labels: dict[str, str] = {}
    finding, grades = None, set()
    for part in parent.parts:
        if split_named(part) in SPLITS:
            labels["split"] = part
        elif finding and flag_named(part) is not None:
            labels[finding] = part
        elif _word(part) in FINDINGS:
            finding = _word(part)
            labels[finding] = "1"
        # Sets number their folders from 1, as in 1_normal and 2_cataract.
        elif (grade := 0 if _word(part) == "normal" else grade_named(part)) is not None:
            grades.add(grade)
            labels["dr_grade"] = "0" if grade == 0 else part
    if len(grades) > 1:
        raise LabelError(f"{folder / parent}: its folders name two grades; keep one level of classes")
    if not labels.keys() - {"split"}:
        raise LabelError(
            f"{folder / parent}: its name is no class; put each photograph in a folder named after its grade "
            "(0 to 4, or a word such as mild) or a finding (such as cataract), or give a label table"
        )
    return labels


def _word(part: str) -> str:
    return re.sub(r"^[\d\W_]+", "", part).lower().replace(" ", "_")
