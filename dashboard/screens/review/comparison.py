"""Show what every method, or every paper's network, says of one photograph."""

import streamlit as st

from posterior_pole.clinic.grading.results import StoredResult, by_papers
from posterior_pole.clinic.records.cases import Case
from posterior_pole.dashboard.components.histograms.histograms import show_histograms
from posterior_pole.dashboard.screens.review import display_options
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.inference.histogram_rows import cataract_row, histogram_rows, retinopathy_rows


def show_methods(case: Case, stored: StoredResult) -> None:
    display_options.show_controls(stored)
    anyway = False
    if not stored.result.verdict.gradable:
        st.markdown("**No grade is given.** The photograph is too poor to show every lesion.")
        anyway = st.toggle("Show the grades anyway", key=f"anyway-{case.id}")
    st.caption(display_options.histogram_legend())
    for method in sorted(stored.methods, key=lambda method: method is not stored.method):
        result, decided = stored.by(method), method is stored.method
        policy = stored.policy if decided else stored.feature_grader(method).policy
        posterior, verdict = result.retinopathy, result.verdict
        says = "says" if decided else "would say"
        st.markdown(
            f"**{method.label}** {says} {badge(verdict.decision, verdict.label)} "
            f":small[:gray[aleatoric {posterior.aleatoric:.2f}, epistemic {posterior.epistemic:.2f}]]"
        )
        rows = histogram_rows(result, policy, anyway)
        show_histograms(rows, display_options.credible_level(), f"posteriors-{method}")


def show_papers(case: Case, stored: StoredResult) -> None:
    cached_for, answers = st.session_state.get("papers", (None, {}))
    if cached_for != case.id:
        with st.spinner("Running the networks from the published papers"):
            answers = by_papers(store(), case, stored)
        st.session_state["papers"] = case.id, answers
    level = display_options.credible_level()
    for name, (result, policy, task) in answers.items():
        st.markdown(f"**{name}**")
        if task == "cataract":
            show_histograms([cataract_row(result, policy)], level, f"paper-{name}")
        elif result.verdict.gradable:
            show_histograms(retinopathy_rows(result, policy), level, f"paper-{name}")
        else:
            st.markdown("No grade is given on this photograph.")
