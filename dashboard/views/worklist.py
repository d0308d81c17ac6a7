"""Visits, the most pressing first."""

import math

import streamlit as st

from posterior_pole.clinic.arrivals import latest_change
from posterior_pole.clinic.cases import mark_shown
from posterior_pole.clinic.visits import STANDINGS, Visit, visits_of
from posterior_pole.clinic.worklist import Filter, Status, has_cases, worklist
from posterior_pole.dashboard.decisions import LOOKS, badge, case_label
from posterior_pole.dashboard.details import title
from posterior_pole.dashboard.empty import UPLOAD, nothing_here
from posterior_pole.dashboard.services import store
from posterior_pole.dashboard.session import open_case, open_patient, rerun_when_changed, session
from posterior_pole.dashboard.text import counted
from posterior_pole.imaging.identity import EARLIEST, Eye

ROWS, MOST_PER_EYE = 10, 3
HEADINGS = ("Patient", "Date", "Visit", "Photographs", "")
WIDTHS = (2.4, 1.2, 2.6, 2, 2)


def row(visit: Visit) -> None:
    others = [one for one in visits_of(store(), visit.patient.id) if one.taken != visit.taken]
    mark_shown(store(), (case for one in [visit, *others[:2]] for case in one.cases))
    key = visit.cases[0].id
    line = st.container(key=f"visit-{key}")
    who, when, standing, *eyes = line.columns(WIDTHS, vertical_alignment="center", gap="xsmall")
    label = title(visit.patient, visit.cases[0].name)
    if who.button(f"**{label}**", f"patient-{key}", type="tertiary", wrap=True):
        open_patient(visit.patient.id)
    when.markdown(str(visit.taken) if visit.cases[0].dated else f":gray[{visit.taken}\\*]")
    notes = [visit.caveat, "shares an ID" * bool(visit.patient.namesake_id)]
    notes += [f"{one.taken}: {one.label.lower()}" for one in others[:2]]
    standing.markdown(
        f"{badge(visit.standing, visit.label)} :small[:gray[{'; '.join(filter(None, notes))} ]]"
    )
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
    nothing_here("No cases yet", "Uploaded photographs are listed here, the most pressing first.", UPLOAD)

with st.container(horizontal=True, vertical_alignment="bottom"):
    search = st.text_input(
        "Search",
        type="search",
        placeholder="Patient ID, name or file",
        key="search",
        live=True,
        persist_state="session",
    )
    status = st.segmented_control(
        "Status", list(Status), default=Status.OPEN, required=True, key="status", persist_state="session"
    )
    since, until = (
        st.date_input(
            words, None, EARLIEST, format="YYYY-MM-DD", key=words, width=150, persist_state="session"
        )
        for words in ("From", "To")
    )
picked = st.session_state.setdefault("standings", set())
wanted = session().wanted = Filter(status, search, since, until, tuple(picked))
listed = worklist(store(), wanted)

with st.container(horizontal=True, gap="xsmall"):
    for standing in STANDINGS:
        if standing in listed.counts or standing in picked:
            colour, icon = LOOKS[standing]
            st.button(
                f"{icon if standing in picked else f':{colour}[{icon}]'} {standing.label} "
                f"**{listed.counts.get(standing, 0):,}**",
                f"standing-{standing}",
                on_click=picked.symmetric_difference_update,
                args=({standing},),
                type="primary" if standing in picked else "secondary",
                size="small",
            )

if not listed.visits:
    if wanted == Filter():
        nothing_here("Every case is signed", "Choose “Signed” above to see them, or upload more.", UPLOAD)
    nothing_here("No visit fits", "Choose the status “All”, or clear the search, the dates or the decisions.")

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
