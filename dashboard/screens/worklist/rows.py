"""Draw the worklist's table."""

import streamlit as st

from posterior_pole.clinic.review.worklist import WorklistRow
from posterior_pole.dashboard.state.session import open_case, open_patient
from posterior_pole.dashboard.ui.badges import badge, case_label
from posterior_pole.dashboard.ui.patient_details import title
from posterior_pole.imaging.identity import Eye

MOST_PER_EYE = 3
HEADINGS = ("Patient", "Date", "Result of the visit", "Photographs", "")
WIDTHS = (2.2, 1.1, 2.5, 2.3, 2.1)


def show_rows(rows: list[WorklistRow]) -> None:
    with st.container(gap=None, key="visits"):
        for column, heading in zip(st.columns(WIDTHS, gap="xsmall"), HEADINGS, strict=True):
            column.caption(heading)
        for row in rows:
            _show_row(row)


def _show_row(row: WorklistRow) -> None:
    visit, worst = row.visit, row.visit.cases[0]
    line = st.container(key=f"visit-{worst.id}")
    patient, date, result, *eyes = line.columns(WIDTHS, vertical_alignment="center", gap="xsmall")
    name = title(visit.patient, worst.name)
    if patient.button(f"**{name}**", f"patient-{worst.id}", type="tertiary", wrap=True):
        open_patient(visit.patient.id)
    date.markdown(str(visit.taken) if worst.date_known else f":gray[{visit.taken}\\*]")
    result.markdown(f"{badge(visit.status, visit.label)} :small[:gray[{'; '.join(_notes(row))} ]]")
    by_column = (visit.of_eye(Eye.RIGHT) + visit.of_eye(None), visit.of_eye(Eye.LEFT))
    for column, cases in zip(eyes, by_column, strict=True):
        for case in cases[:MOST_PER_EYE]:
            if column.button(case_label(case), f"case-{case.id}", type="tertiary", wrap=True):
                open_case(case.id)
        if len(cases) > MOST_PER_EYE:
            column.caption(f"and {len(cases) - MOST_PER_EYE} more")


def _notes(row: WorklistRow) -> list[str]:
    notes = ["needs a second look"] if row.needs_second_look else []
    if row.visit.caveat:
        notes.append(row.visit.caveat)
    if row.visit.patient.may_be_duplicate:
        notes.append("another patient has this ID")
    return notes + [f"{other.taken}: {other.label.lower()}" for other in row.other_visits]
