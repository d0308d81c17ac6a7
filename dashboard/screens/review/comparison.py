"""Show what every method, or every paper's network, says of one case."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult, by_papers
from posterior_pole.clinic.records.cases import Case
from posterior_pole.dashboard.screens.review import display_options
from posterior_pole.dashboard.screens.review.histograms import show_histograms
from posterior_pole.dashboard.screens.review.model_panels import show_method
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.inference.histogram_rows import cataract_row, retinopathy_rows
from posterior_pole.options import Method


def show(case: Case, stored: StoredResult) -> None:
    """Draw the comparison that is chosen, if there is one."""
    if display_options.comparison() == display_options.SIDE_BY_SIDE:
        _methods(stored)
    elif display_options.comparison() == display_options.PAPERS:
        _papers(case, stored)


def _methods(stored: StoredResult) -> None:
    for method, column in zip(stored.methods, st.columns(len(Method)), strict=False):
        with column:
            result = stored.by(method)
            st.markdown(f"**{method.label}** {badge(result.decision, result.verdict.label)}")
            show_method(stored, method, f"posteriors-{method}", narrow=True)
            posterior = result.retinopathy
            st.caption(
                f"Uncertainty: aleatoric {posterior.aleatoric:.2f}, epistemic {posterior.epistemic:.2f}"
            )


def _papers(case: Case, stored: StoredResult) -> None:
    cached_for, answers = st.session_state.get("papers", (None, {}))
    if cached_for != case.id:
        with st.spinner("Running the networks from the published papers"):
            answers = by_papers(store(), case, stored)
        st.session_state["papers"] = case.id, answers
    retinopathy_column, cataract_column = st.columns(2)
    for name, (result, policy, task) in answers.items():
        with cataract_column if task == "cataract" else retinopathy_column, st.container(gap=None):
            st.markdown(f"**{name}**")
            if task == "cataract":
                show_histograms([cataract_row(result, policy)], f"paper-{name}")
            elif result.verdict.gradable:
                show_histograms(retinopathy_rows(result, policy), f"paper-{name}")
            else:
                st.markdown("No grade is given on this photograph.")
