"""Show how many patients a threshold sends to hospital and how many it misses, and put it in force."""

import streamlit as st

from posterior_pole.clinic.grading.active_model import active, name_of
from posterior_pole.clinic.grading.threshold_versions import (
    ThresholdVersion,
    in_force,
    not_undone,
    preview_thresholds,
    preview_undo,
    versions,
)
from posterior_pole.clinic.retraining.datasets import SHIPPED
from posterior_pole.dashboard.screens.thresholds import apply_dialog, tradeoff
from posterior_pole.dashboard.screens.thresholds.finder import show_finder, show_how_found
from posterior_pole.dashboard.screens.thresholds.selection import UNITS, Selection, choose_cases
from posterior_pole.dashboard.screens.thresholds.sliders import Trial, current_trial
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui import datasets
from posterior_pole.dashboard.ui.sections import show_figures
from posterior_pole.evaluation.operating_points import with_measure
from posterior_pole.evaluation.screening import CLEARED, REFERRED
from posterior_pole.reporting.chapters import left_out

TABS = ("Accuracy", "ROC curve", "Uncertainty", "Missed cases", "History")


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
    left, right = st.columns((4, 7), gap="medium")
    with left, st.container(gap="xsmall"):
        trial.sliders(lambda policy, measure: with_measure(selection.for_choosing, policy, measure))
        show_finder(trial, selection, prevalence)
    unchanged = trial.policy == trial.in_force
    heading.button("Reset", on_click=trial.move_to, args=(trial.in_force,), disabled=unchanged)
    if heading.button("Apply", type="primary", disabled=unchanged):
        preview = preview_thresholds(store(), grader, trial.policy)
        apply_dialog.apply_dialog(grader, preview, selection.reported_rows)
    with right, st.container(gap="xsmall"):
        _consequences(trial, selection, prevalence, history)


def _consequences(
    trial: Trial, selection: Selection, prevalence: float, history: list[ThresholdVersion]
) -> None:
    reported, condition, unit = selection.reported, selection.condition, UNITS[selection.by_patient].lower()
    outcomes = reported.outcomes(trial.policy)
    not_cleared = reported.accuracy(outcomes != CLEARED, prevalence)
    referred = reported.accuracy(outcomes == REFERRED, prevalence)
    counts = None if reported.lacking else reported.counts(outcomes, prevalence)
    with st.container(gap="xsmall", key="trade"):
        if counts:
            st.markdown(
                f"**Per 1,000 {unit} screened,** estimated from {len(outcomes):,} {unit}, "
                f"{reported.positives:,} of them with {condition.lower()}"
            )
            tradeoff.per_thousand(
                counts, reported.counts(reported.outcomes(trial.in_force), prevalence), condition
            )
        else:
            st.info(reported.lacking)
        show_how_found(trial, selection, not_cleared.sensitivity)

    accuracy, roc, uncertainty, missed, applied = st.tabs(TABS, key="threshold-tab", on_change="rerun")
    with accuracy:
        tradeoff.accuracy_table(not_cleared, referred, counts, left_out(selection.predictions))
    if roc.open and counts:
        with roc:
            show_figures(selection.curves.roc(not_cleared, referred), "roc", across=1)
            st.caption("The curve uses the probability alone. The points also include every other rule.")
    if uncertainty.open:
        with uncertainty:
            show_figures(selection.curves.uncertainty(trial.policy), "uncertainty")
            st.caption(
                "Right and wrong refer to the most probable grade. The vertical line is the threshold."
            )
    if missed.open:
        with missed:  # A clinic's own photographs can be opened, so every miss is shown, in any split.
            among = reported if selection.source.key == SHIPPED else selection.everything
            tradeoff.missed_cases(among.missed(trial.policy), condition)
    with applied:
        apply_dialog.show_versions(history)
