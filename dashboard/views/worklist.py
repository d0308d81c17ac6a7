"""Visits, the most pressing first."""

import math

import streamlit as st

from posterior_pole.clinic.intake.upload_log import latest_change
from posterior_pole.clinic.records.cases import mark_shown
from posterior_pole.clinic.records.visits import STATUSES, Visit, visits_of
from posterior_pole.clinic.review.worklist import Filter, ReviewStatus, has_cases, worklist
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_case, open_patient, rerun_when_changed, session
from posterior_pole.dashboard.ui.badges import LOOKS, badge, case_label
from posterior_pole.dashboard.ui.empty_state import UPLOAD, empty_state
from posterior_pole.dashboard.ui.patient_details import title
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.imaging.identity import EARLIEST, Eye

ROWS, MOST_PER_EYE = 10, 3
HEADINGS = ("Patient", "Date", "Visit", "Photographs", "")
WIDTHS = (2.4, 1.2, 2.6, 2, 2)


def row(visit: Visit) -> None:
    others = [one for one in visits_of(store(), visit.patient.id) if one.taken != visit.taken]
    mark_shown(store(), (case for one in [visit, *others[:2]] for case in one.cases))
    key = visit.cases[0].id
    line = st.container(key=f"visit-{key}")
    who, when, status, *eyes = line.columns(WIDTHS, vertical_alignment="center", gap="xsmall")
    label = title(visit.patient, visit.cases[0].name)
    if who.button(f"**{label}**", f"patient-{key}", type="tertiary", wrap=True):
        open_patient(visit.patient.id)
    when.markdown(str(visit.taken) if visit.cases[0].dated else f":gray[{visit.taken}\\*]")
    notes = [visit.caveat, "shares an ID" * bool(visit.patient.possible_duplicate_id)]
    notes += [f"{one.taken}: {one.label.lower()}" for one in others[:2]]
    status.markdown(f"{badge(visit.status, visit.label)} :small[:gray[{'; '.join(filter(None, notes))} ]]")
    unknown = visit.of_eye(None)
    for column, cases in zip(eyes, (visit.of_eye(Eye.RIGHT) + unknown, visit.of_eye(Eye.LEFT)), strict=True):
        for case in cases[:MOST_PER_EYE]:
            if column.button(case_label(case), f"case-{case.id}", type="tertiary", wrap=True):
                open_case(case.id)
        if cases[MOST_PER_EYE:]:
            column.caption(f"and {len(cases) - MOST_PER_EYE} more")


rerun_when_changed(latest_change(store()), every=2)
heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Worklist", anchor=False)
if not has_cases(store()):
    empty_state("No cases yet", "Uploaded photographs are listed here, the most pressing first.", UPLOAD)

with st.container(horizontal=True, vertical_alignment="bottom"):
    search = st.text_input(
        "Search",
        type="search",
        placeholder="Patient ID, name or file",
        key="search",
        live=True,
        persist_state="session",
    )
    review_status = st.segmented_control(
        "Status",
        list(ReviewStatus),
        default=ReviewStatus.OPEN,
        required=True,
        key="status",
        persist_state="session",
    )
    since, until = (
        st.date_input(
            words, None, EARLIEST, format="YYYY-MM-DD", key=words, width=150, persist_state="session"
        )
        for words in ("From", "To")
    )
picked = st.session_state.setdefault("standings", set())
wanted = session().wanted = Filter(review_status, search, since, until, tuple(picked))
listed = worklist(store(), wanted)

with st.container(horizontal=True, gap="xsmall"):
    for status in STATUSES:
        if status in listed.counts or status in picked:
            colour, icon = LOOKS[status]
            st.button(
                f"{icon if status in picked else f':{colour}[{icon}]'} {status.label} "
                f"**{listed.counts.get(status, 0):,}**",
                f"standing-{status}",
                on_click=picked.symmetric_difference_update,
                args=({status},),
                type="primary" if status in picked else "secondary",
                size="small",
            )

if not listed.visits:
    if wanted == Filter():
        empty_state("Every case is signed", "Choose “Signed” above to see them, or upload more.", UPLOAD)
    empty_state("No visit fits", "Choose the status “All”, or clear the search, the dates or the decisions.")

if heading.button("Start reviewing", type="primary", icon=":material/play_arrow:"):
    open_case()
rows, foot = st.container(gap=None, key="visits"), st.container(horizontal=True, vertical_alignment="center")
with foot:
    photographs = sum(len(visit.cases) for visit in listed.visits)
    st.caption(
        f"{counted(len(listed.visits), 'visit')}, {counted(photographs, 'photograph')}. "
        "The counts above are of visits, and a visit's worse eye decides. \\* The day of upload."
    )
    pages = math.ceil(len(listed.visits) / ROWS)
    page = st.pagination(pages, width=340, key=f"page-{wanted}") if pages > 1 else 1
with rows:
    for column, name in zip(st.columns(WIDTHS, gap="xsmall"), HEADINGS, strict=True):
        column.caption(name)
    for visit in listed.visits[(page - 1) * ROWS : page * ROWS]:
        row(visit)
