"""The Worklist page: a row for each visit, the most urgent first."""

import streamlit as st

from posterior_pole.clinic.review.worklist import (
    Filter,
    WorklistPage,
    has_cases,
    latest_change_of_lists,
    worklist_page,
)
from posterior_pole.dashboard.screens.worklist.filters import show_filters, show_status_counts
from posterior_pole.dashboard.screens.worklist.rows import show_rows
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_case, rerun_when_changed, session
from posterior_pole.dashboard.ui.empty_state import RECORDS, UPLOAD, empty_state
from posterior_pole.dashboard.ui.text import counted


def show() -> None:
    rerun_when_changed(latest_change_of_lists(store()), every=2, read=latest_change_of_lists)
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Worklist", anchor=False)
    if not has_cases(store()):
        empty_state("No cases yet", "Uploaded photographs are listed here, the most urgent first.", UPLOAD)

    wanted = session().worklist_filter = show_filters()
    page_key = f"page-{wanted}"
    page = worklist_page(store(), wanted, st.session_state.get(page_key, 1))
    show_status_counts(page.counts)
    if not page.rows and wanted == Filter():
        advice = "Choose “Signed” above to see them. Their letters are on the Records page."
        empty_state("Every visit is signed", advice, UPLOAD, RECORDS)
    if not page.rows:
        empty_state("No visit matches", "Choose “All” above, or clear the search and the other filters.")

    if heading.button("Start reviewing", type="primary", icon=":material/play_arrow:"):
        open_case()
    show_rows(page.rows)
    _footer(page, page_key)


def _footer(page: WorklistPage, page_key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text = (
            f"{counted(page.visit_count, 'visit')}, {counted(page.photograph_count, 'photograph')}. "
            "Until a visit is signed, its grades and its result are the model's."
        )
        if not all(any(case.date_known for case in row.visit.cases) for row in page.rows):
            text += " \\* This is the day of upload, because the file has no date."
        st.caption(text)
        if page.page_count > 1:
            st.pagination(page.page_count, width=340, key=page_key)
