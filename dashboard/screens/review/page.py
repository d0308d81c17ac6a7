"""The Review page: a photograph beside the model's answer, above the sign-off form."""

from typing import NoReturn

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult, load_result, proposal_of
from posterior_pole.clinic.intake.upload_log import latest_change, progress
from posterior_pole.clinic.records.cases import Pending
from posterior_pole.clinic.review.open_case import OpenCase
from posterior_pole.clinic.review.worklist import has_cases, has_open_visits
from posterior_pole.dashboard.components.shortcuts.shortcuts import listen_for_shortcuts, with_shortcut
from posterior_pole.dashboard.components.viewer.viewer import viewer
from posterior_pole.dashboard.screens.review import comparison, display_options, model_panels
from posterior_pole.dashboard.screens.review.banners import show_banners
from posterior_pole.dashboard.screens.review.navigation import (
    current_case,
    go_back,
    go_to,
    go_to_next,
    preload_next,
)
from posterior_pole.dashboard.screens.review.signoff_bar import NAME_BOX, asks_for_name, signoff_bar
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_patient, rerun_when_changed
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.badges import case_label, visit_line
from posterior_pole.dashboard.ui.empty_state import RECORDS, UPLOAD, WORKLIST, empty_state
from posterior_pole.inference.histogram_rows import has_probabilities

MOST_FELLOW_PHOTOGRAPHS = 2
BUTTON_SHORTCUTS = {"F": "fellow-0-", "B": "back-", "N": "next-", "E": "amend"}


def show() -> None:
    change, opened = latest_change(store()), current_case()
    if opened is None or opened.case.status is Pending.WAITING:
        rerun_when_changed(change, every=0.3)
        _nothing_to_review(waiting=opened is not None)
    stored = load_result(store(), opened.case)
    graded = stored if isinstance(stored, StoredResult) and has_probabilities(stored.result) else None

    listen_for_shortcuts(BUTTON_SHORTCUTS, NAME_BOX if asks_for_name(opened) else None)
    _heading(opened)
    left, right = st.columns((11, 9), gap="small")
    with left, st.container(key="comparing" if graded and display_options.comparison() else "viewing"):
        photograph_url = _photograph(opened, graded)
    with right, st.container(gap="xsmall", key="answer"):
        with st.container(gap="xsmall"):
            show_banners(opened, stored)
        _tabs(opened, graded, stored.result.model if isinstance(stored, StoredResult) else None)
    if graded:
        comparison.show(opened.case, graded)
    with st.bottom, st.container(gap="xsmall", key="signoff"):
        signoff_bar(opened, proposal_of(stored), photograph_url)
    preload_next(opened.case.id)


def _nothing_to_review(waiting: bool) -> NoReturn:
    if waiting or progress(store()).total:
        empty_state("Grading", "The case opens here as soon as it is ready.", WORKLIST)
    if has_open_visits(store()):
        empty_state("Every case is signed", "A possible mix-up is still open in the worklist.", WORKLIST)
    if has_cases(store()):
        advice = "For a PDF report, choose “Signed” in the worklist and click the patient."
        empty_state("Every case is signed", advice, WORKLIST, RECORDS, UPLOAD)
    empty_state("Nothing to review yet", "Upload photographs, and the most urgent one opens here.", UPLOAD)


def _heading(opened: OpenCase) -> None:
    case = opened.case
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="case-head"):
        title = f"{patient_details.title(case.patient, case.name)} · {case.eye_label}"
        st.subheader(title, anchor=False, width="content")
        st.caption(str(case.taken) if case.date_known else f"uploaded {case.taken}", width="stretch")
        fellows = [fellow for fellow in opened.visit.cases if fellow.id != case.id]
        for place, fellow in enumerate(fellows[:MOST_FELLOW_PHOTOGRAPHS]):
            label = case_label(fellow) if place else with_shortcut(case_label(fellow), "F")
            st.button(label, f"fellow-{place}-{fellow.id}", on_click=go_to, args=(fellow.id,), size="small")
        if st.button("Patient and PDF", size="small"):
            open_patient(case.patient.id)
        at_start = len(review_state().opened) < 2
        back, skip = with_shortcut("Back", "B"), with_shortcut("Next", "N")
        st.button(back, f"back-{case.id}", on_click=go_back, disabled=at_start, size="small")
        st.button(skip, f"next-{case.id}", on_click=go_to_next, args=(case.id,), size="small")


def _photograph(opened: OpenCase, graded: StoredResult | None) -> str | None:
    """Draw the photograph, and return its address if there is one."""
    if opened.case.has_picture:
        return viewer(opened.case, graded, display_options.method(graded), display_options.map_method())
    st.container(border=True).markdown(
        "There is no photograph to show. Upload it again, sign it as ungradable, or remove it under Details."
    )
    return None


def _tabs(opened: OpenCase, graded: StoredResult | None, model_name: str | None) -> None:
    model_tabs = model_panels.PANELS if graded else {}
    # Without a key of their own, the tabs would stay on Details once a masked answer is shown.
    with st.container(key="tabs-with-answer" if graded else "tabs-without-answer"):
        *tabs, details, history = st.tabs([*model_tabs, "Details", "History"])
    if graded:
        for tab, show_panel in zip(tabs, model_tabs.values(), strict=True):
            with tab:
                show_panel(graded)
    with details:
        patient_details.details_form(opened.case)
    with history:
        patient_details.history(opened.case, opened.signoffs, model_name)
        visits = [f"{visit.taken} {visit_line(visit)}" for visit in opened.all_visits]
        st.markdown("  \n".join(["**Visits**", *visits]))
