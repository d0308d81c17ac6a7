"""Draw the panel that More opens: the deeper numbers, a photograph's details, and the visit's history."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.review.open_visit import OpenVisit
from posterior_pole.dashboard.components.viewer.viewer import Photographs
from posterior_pole.dashboard.screens.review import comparison, model_panels
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.ui import patient_details
from posterior_pole.dashboard.ui.badges import visit_line
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.dashboard.ui.visits.letters import letter_button

MODEL_PANELS = ("Methods", "Papers", "Uncertainty", "Other findings")


def show_details(photographs: Photographs, case: Case) -> None:
    opened, stored = photographs.opened, photographs.results.get(case.id)
    with st.container(key="details", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{photographs.name(opened.visit, case)}**", width="stretch")
            letter_button(opened.visit)
            st.button(
                "Close&ensp;:gray[I]",
                "close-details",
                on_click=setattr,
                args=(review_state(), "details", None),
            )
        names = [*(MODEL_PANELS if stored else []), "Details", "History"]
        # Only the chosen one is drawn, because the papers' networks take seconds.
        chosen = st.segmented_control(
            "Show",
            names,
            default=names[0],
            required=True,
            key="panel" if stored else "panel-without-answer",
            label_visibility="collapsed",
            persist_state="session",
        )
        match chosen:
            case "Methods" if stored:
                comparison.show_methods(case, stored)
            case "Papers" if stored:
                comparison.show_papers(case, stored)
            case "Uncertainty" if stored:
                model_panels.show_uncertainty(stored)
            case "Other findings" if stored:
                model_panels.show_other_findings(stored)
            case "Details":
                patient_details.details_form(case)
            case "History":
                _history(opened, stored)


def _history(opened: OpenVisit, stored: StoredResult | None) -> None:
    patient_details.history(opened.visit, opened.history)
    if stored:
        st.caption(f"Graded by {literal(stored.result.model)}.")
    st.markdown(
        "  \n".join(["**Visits**", *(f"{visit.taken} {visit_line(visit)}" for visit in opened.all_visits)])
    )
