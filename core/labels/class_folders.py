"""Read a folder per class, such as `mild/a.jpg` or `test/cataract/b.jpg`, as a label table."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from posterior_pole.errors import LabelError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.labels.vocabulary import SPLITS, UNGRADABLE, parse_flag, parse_grade, parse_split
from posterior_pole.terms import FINDINGS

NORMAL = ("normal", "healthy")
_RETINOPATHY = re.compile(r"(?<![a-z])(n?p?dr|nodr|retinopathy|(non)?proliferat[a-z]+)(?![a-z])", re.I)
_FINDING = re.compile(rf"(?<![a-z])({'|'.join(FINDINGS)})s?(?![a-z])", re.I)


@dataclass
class _FolderLabels:
    """What the folders above a picture say of it."""

    cells: dict[str, str] = field(default_factory=dict)
    class_names: list[str] = field(default_factory=list)
    is_normal: bool = False


def read_class_folders(root: Path) -> tuple[pd.DataFrame, dict[str, dict[str, str]]]:
    """Return a row of text cells per picture, and the labels that each class folder was read as."""
    files = [file.relative_to(root) for file in find_photographs([root])]
    if not files:
        raise LabelError(f"{root}: no photographs are there; check the path")
    folders = {parent: _read_folder(root, parent) for parent in dict.fromkeys(file.parent for file in files)}
    findings = [name for name in FINDINGS if any(name in labels.cells for labels in folders.values())]
    for labels in folders.values():
        if labels.is_normal:  # A normal eye lacks each finding that has a folder.
            labels.cells = dict.fromkeys(findings, "0") | labels.cells
    rows = [{"file": file.as_posix(), **folders[file.parent].cells} for file in files]
    meanings = {"/".join(labels.class_names): labels.cells for labels in folders.values()}
    return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=str).fillna(""), meanings


def _read_folder(root: Path, parent: Path) -> _FolderLabels:
    labels, root_name = _FolderLabels(), root.resolve().name
    # A severity such as "severe" or "2" describes the finding above it, even if that names the root.
    finding = _word(root_name) if _word(root_name) in FINDINGS else None
    for name in parent.parts:
        grade = 0 if _word(name) in NORMAL else parse_grade(name)
        is_bare_severity = grade not in (None, UNGRADABLE) and not _RETINOPATHY.search(name)
        if parse_split(name) in SPLITS:
            labels.cells["split"] = parse_split(name)
        elif _word(name) in FINDINGS:
            finding = _word(name)
            labels.cells[finding] = "1"
        elif _word(name) in NORMAL and finding not in labels.cells:
            labels.is_normal = True
            _set_grade(labels, "0", root / parent)
        elif finding and (is_bare_severity or parse_flag(name) is not None):
            labels.cells[finding] = "1" if grade or parse_flag(name) else "0"
        elif grade is not None:
            if is_bare_severity and _mentions_only_a_finding((root_name, *parent.parts)):
                raise LabelError(
                    f"{root / parent}: {name!r} may grade retinopathy or another finding; name the folder "
                    f"as in 'severe NPDR' or 'DR 3', or put it inside the finding's, as in cataract/{name}"
                )
            _set_grade(labels, "ungradable" if grade == UNGRADABLE else str(grade), root / parent)
        else:
            continue
        labels.class_names.append(name)
    if not labels.cells.keys() - {"split"}:
        raise LabelError(
            f"{root / parent}: its name is not a class; put each photograph in a folder named after its "
            "grade (0 to 4, or a word such as mild) or a finding (such as cataract), or give a label table"
        )
    return labels


def _set_grade(labels: _FolderLabels, grade: str, folder: Path) -> None:
    if labels.cells.setdefault("dr_grade", grade) != grade:
        raise LabelError(f"{folder}: its folders name two grades; keep one level of classes")


def _mentions_only_a_finding(names: tuple[str, ...]) -> bool:
    return any(map(_FINDING.search, names)) and not any(map(_RETINOPATHY.search, names))


def _word(name: str) -> str:
    """Drop the numbering from a name such as `2_cataract`."""
    return re.sub(r"^[\d\W_]+", "", name).lower().replace(" ", "_")
