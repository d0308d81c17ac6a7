"""Draw the worklist's table."""

from posterior_pole.clinic.review.worklist import WorklistRow
from posterior_pole.dashboard.components.listing.listing import Part, Row, listing
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.dashboard.ui.visits.cells import (
    follow,
    grade_name,
    opens,
    patient_cell,
    signed_eye_cell,
    status_badge,
)
from posterior_pole.imaging.identity import Eye

WIDTHS = {"Patient": 18, "Visit": 15, "Result and reason": 35, "Right eye": 16, "Left eye": 16}


def show_rows(rows: list[WorklistRow]) -> None:
    follow(listing("visits", WIDTHS, [_row(row) for row in rows]))


def _row(row: WorklistRow) -> Row:
    cells = [patient_cell(row.visit), _date(row), _result(row), *(_eye(row, eye) for eye in Eye)]
    return Row(cells, opens(row.visit))


def _date(row: WorklistRow) -> list[Part]:
    visit = row.visit
    parts = [Part(f"{visit.taken}{'' if any(case.date_known for case in visit.cases) else '*'}")]
    if row.waited is not None:
        parts.append(
            Part(f"waiting {counted(row.waited, 'day')}" if row.waited else "uploaded today", "small")
        )
    if visit.signed and visit.signoff:
        parts.append(Part(f"signed by {visit.signoff.reviewer}", "small"))
    return parts


def _result(row: WorklistRow) -> list[Part]:
    visit = row.visit
    warnings = [
        "Needs a second look" if visit.needs_second_look else "",
        visit.caveat.capitalize(),
        visit.identity_question.capitalize(),
    ]
    notes = [] if row.reason in warnings else [row.reason]
    if None in row.grades:
        notes.append(f"Eye not known: {grade_name(row.grades[None])}")
    notes += [f"{other.taken}: {other.label.lower()}" for other in row.other_visits]
    return [
        status_badge(visit),
        *(Part(warning, "small", "orange") for warning in dict.fromkeys(warnings) if warning),
        *(Part(note, "small") for note in notes if note),
    ]


def _eye(row: WorklistRow, eye: Eye) -> list[Part]:
    visit = row.visit
    photographs = visit.of_eye(eye)
    if not photographs:
        return [] if visit.of_eye(None) else signed_eye_cell(None)
    if visit.signed and visit.signoff:
        return signed_eye_cell(visit.signoff.grade.eyes.get(eye))
    count = Part(counted(len(photographs), "photograph"), "small")
    if eye not in row.grades:
        return [count]
    return [Part(grade_name(row.grades[eye]), click=("visit", photographs[0].id)), count]
