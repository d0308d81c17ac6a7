"""Show how many patients a threshold sends to hospital and how many it misses, and put it in force."""

from pathlib import Path

import streamlit as st

from posterior_pole.clinic.grading.active_model import active, name_of
from posterior_pole.clinic.grading.threshold_versions import (
    in_force,
    not_undone,
    preview_thresholds,
    preview_undo,
    versions,
)
from posterior_pole.clinic.retraining.datasets import SHIPPED
from posterior_pole.dashboard.screens.thresholds import apply_dialog, tradeoff
from posterior_pole.dashboard.screens.thresholds.finder import show_finder, show_how_found
from posterior_pole.dashboard.screens.thresholds.selection import choose_cases
from posterior_pole.dashboard.screens.thresholds.sliders import current_trial
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import show_figures
from posterior_pole.evaluation.operating_points import with_measure
from posterior_pole.evaluation.screening import CLEARED, REFERRED

TABS = ("Accuracy", "Uncertainty", "Missed cases", "History")


def show() -> None:
    model = active(store())
    grader = datasets.feature_grader(model)
    history = versions(store(), grader)
    current = next(iter(not_undone(history)), None)
    trial = current_trial(in_force(history, grader)[1])

    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Thresholds", anchor=False, width="content")
    heading.markdown(
        f"In force for {name_of(model)}: **{apply_dialog.version_name(current)}**", width="stretch"
    )
    if current and heading.button("Undo", icon=":material/undo:"):
        apply_dialog.undo_dialog(grader, preview_undo(store(), grader, current.number), history)

    selection, prevalence = choose_cases(model)
    st.html(Path(__file__).with_name("page.css"))
    figures = st.container(key="figures")  # They stand first, but follow the sliders.
    left, right = st.container(key="controls").columns((4, 7), gap="medium")
    with left, st.container(gap="xsmall"):
        trial.sliders(lambda policy, measure: with_measure(selection.for_choosing, policy, measure))
        show_finder(trial, selection, prevalence)
    unchanged = trial.policy == trial.in_force
    heading.button("Reset", on_click=trial.move_to, args=(trial.in_force,), disabled=unchanged)
    if heading.button("Apply", type="primary", disabled=unchanged):
        preview = preview_thresholds(store(), grader, trial.policy)
        apply_dialog.apply_dialog(grader, preview, selection.reported_rows)

    reported, outcomes = selection.reported, selection.outcomes(trial.policy)
    not_cleared = reported.accuracy(outcomes != CLEARED, prevalence)
    referred = reported.accuracy(outcomes == REFERRED, prevalence)
    with figures:
        if reported.lacking:
            st.info(reported.lacking)
        else:
            wide, narrow = st.columns((7, 4), gap="medium")
            with wide:
                show_figures([selection.curves.distributions(trial.policy, outcomes)], "scores", across=1)
            with narrow:
                show_figures(selection.curves.roc(not_cleared, referred), "roc", across=1)
    with right, st.container(gap="xsmall"):
        with st.container(gap="xsmall", key="trade"):
            if not reported.lacking:
                tradeoff.per_thousand(selection, trial, prevalence)
            show_how_found(trial, selection, not_cleared.sensitivity)
        accuracy, uncertainty, missed, applied = st.tabs(TABS, key="threshold-tab", on_change="rerun")
    with accuracy:
        tradeoff.accuracy_table(not_cleared, referred)
        tradeoff.explain(selection, trial.policy, prevalence)
    if uncertainty.open:
        with uncertainty:
            show_figures(selection.curves.uncertainty(trial.policy), "uncertainty")
            st.caption(
                "Right and wrong refer to the most probable grade. The vertical line is the threshold."
            )
    if missed.open:
        with missed:  # A clinic's own photographs can be opened, so every miss is shown, in any split.
            among = reported if selection.source.key == SHIPPED else selection.everything
            tradeoff.missed_cases(among.missed(trial.policy), selection.condition)
    with applied:
        apply_dialog.show_versions(history)
