"""Say how a label table was read, and what was left out of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from posterior_pole.terms import FINDINGS, GRADES

MAX_EXAMPLES = 5
MAX_NAMES = 30
MEANINGS = {
    "file": "the picture",
    "split": "the data split",
    "patient": "the patient",
    "source": "the source",
    "date": "the date of the visit",
    "eye": "the eye",
    "dr_grade": "the retinopathy grade",
    **{name: label.lower() for name, label in FINDINGS.items()},
    "ungradable": "ungradable",
}


@dataclass(frozen=True)
class ImportReport:
    """What was read as what, and what was left out. Rows are numbered as a spreadsheet program shows them."""

    columns: dict[str, str] = field(default_factory=dict)
    """Our name for each column that was read, by the table's name for it."""
    class_folders: dict[str, dict[str, str]] = field(default_factory=dict)
    """The labels that each class folder was read as, if there was no spreadsheet."""
    grade_counts: list[int] = field(default_factory=list)
    """The number of rows with each grade."""
    encoding: str = ""
    merged_ranges: int = 0
    ignored_columns: list[str] = field(default_factory=list)
    ignored_sheets: list[str] = field(default_factory=list)
    unlabelled_rows: list[int] = field(default_factory=list)
    repeated_rows: list[int] = field(default_factory=list)
    rows_of_other_sources: list[int] = field(default_factory=list)
    unlisted_pictures: list[str] = field(default_factory=list)


def describe(report: ImportReport) -> list[str]:
    """Return the whole report as plain sentences."""
    return [*describe_reading(report), *describe_doubts(report), *describe_omissions(report)]


def describe_reading(report: ImportReport) -> list[str]:
    sentences = []
    if report.encoding and not report.encoding.startswith("utf"):
        sentences.append(
            f"Read the text as {report.encoding}. If names look wrong, save the table as CSV UTF-8."
        )
    if report.columns:
        columns = ", ".join(f"“{name}” as {MEANINGS[column]}" for name, column in report.columns.items())
        sentences.append(f"Read the columns {columns}.")
    for folder, labels in report.class_folders.items():
        meanings = ", ".join(_describe_label(column, value) for column, value in labels.items())
        sentences.append(f"Read the folder “{folder}” as {meanings}.")
    if report.merged_ranges:
        sentences.append(f"Applied {_count(report.merged_ranges, 'merged cell')} to every row covered.")
    if any(report.grade_counts):
        counts = (f"{GRADES[grade]} ({grade}): {n:,}" for grade, n in enumerate(report.grade_counts))
        sentences.append(f"Rows per grade, including any whose picture is missing. {'; '.join(counts)}.")
    return sentences


def describe_doubts(report: ImportReport) -> list[str]:
    """Warn of a table that may use a shorter scale, such as 0 to 3, or 0 and 1 for absent and present."""
    highest = max((grade for grade, count in enumerate(report.grade_counts) if count), default=0)
    if highest in (0, len(GRADES) - 1):
        return []
    return [f"No grade is above {highest}. Check that the scale is ICDR's 0 to 4, and not 0 to {highest}."]


def describe_omissions(report: ImportReport) -> list[str]:
    omissions: list[tuple[Sequence[int] | Sequence[str], str, str, int]] = [
        (report.unlabelled_rows, "row", " with no label", MAX_EXAMPLES),
        (report.repeated_rows, "repeated row", "", MAX_EXAMPLES),
        (report.rows_of_other_sources, "row", " of other sources", MAX_EXAMPLES),
        (report.unlisted_pictures, "picture", " with no row", MAX_EXAMPLES),
        (report.ignored_columns, "column", "", MAX_NAMES),
        (report.ignored_sheets, "sheet", " with no header that names a picture and a label", MAX_NAMES),
    ]
    return [
        f"Left out {_count(len(items), noun)}{qualifier}: {_list(items, limit)}."
        for items, noun, qualifier, limit in omissions
        if items
    ]


def _describe_label(column: str, value: str) -> str:
    if column == "split":
        return f"the data split “{value}”"
    if column == "dr_grade":
        return f"retinopathy grade {value}" if value.isdigit() else value
    return f"{MEANINGS[column]}: {'yes' if value == '1' else 'no'}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _list(items: Sequence[int] | Sequence[str], limit: int) -> str:
    shown = ", ".join(f"“{item}”" if isinstance(item, str) else f"row {item}" for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
