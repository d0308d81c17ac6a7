"""Find thresholds for a target sensitivity, or for the clinic's capacity."""

import streamlit as st

from posterior_pole.clinic.retraining.datasets import SHIPPED
from posterior_pole.clinic.retraining.verification import guaranteed_thresholds
from posterior_pole.dashboard.screens.thresholds.selection import Selection
from posterior_pole.dashboard.screens.thresholds.sliders import Search, Trial
from posterior_pole.dashboard.state.services import store
from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.intervals import Estimate
from posterior_pole.evaluation.operating_points import for_capacity, relaxed
from posterior_pole.reporting.guarantee import describe_guarantee


def show_finder(trial: Trial, selection: Selection, prevalence: float) -> None:
    sensitivity, capacity = st.tabs(["Aim for a sensitivity", "Aim for a workload"])
    with (
        sensitivity.form("sensitivity", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        target = st.number_input("Sensitivity at least, %", 50.0, 99.9, 95.0, 0.5, "%g")
        by_sensitivity = st.form_submit_button("Find thresholds", type="primary")
    with capacity.form("capacity", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        referrals = st.number_input("Referrals per 1,000", 0, 1000, 200, 10, width=135)
        gradings = st.number_input("Gradings per 1,000", 0, 1000, 200, 10, width=135)
        by_capacity = st.form_submit_button("Find thresholds", type="primary", key="by-capacity")
    try:
        if by_sensitivity:
            _find_for_sensitivity(trial, selection, target / 100)
        elif by_capacity:
            _find_for_capacity(trial, selection, prevalence, referrals, gradings)
    except TooFewError as error:
        st.warning(str(error))


def show_how_found(trial: Trial, selection: Selection, sensitivity: Estimate) -> None:
    """Say how the thresholds were found, and whether that holds on the split that is reported."""
    search = trial.search_on(_searched(selection))
    if search is None:
        return
    if sensitivity.is_surely_under(search.target_sensitivity):
        st.error(f"**The target is not met here:** the sensitivity is {sensitivity.as_text('.0%')}.")
    elif selection.split.startswith("external"):
        st.warning("The thresholds were chosen on other cameras, so nothing is guaranteed for these cases.")
    else:
        st.info(search.explanation)


def _find_for_sensitivity(trial: Trial, selection: Selection, target: float) -> None:
    key = selection.source.key
    guarantee = guaranteed_thresholds(store(), key, selection.for_choosing, trial.policy, target)
    explanation = describe_guarantee(
        guarantee, selection.predictions.choosing_part, approximate=key == SHIPPED
    )
    if relaxed(trial.in_force, guarantee.policy):
        explanation += " **They are less strict than the thresholds in force.**"
    trial.move_to(guarantee.policy, Search(_searched(selection), explanation, target))
    st.rerun()


def _find_for_capacity(
    trial: Trial, selection: Selection, prevalence: float, referrals: int, gradings: int
) -> None:
    policy = for_capacity(selection.for_choosing, trial.policy, prevalence, referrals, gradings)
    explanation = (
        f"These allow {referrals} referrals and {gradings} gradings per 1,000, at a prevalence "
        f"of {prevalence:.1%}. The figures here are of other patients, so they can differ."
    )
    trial.move_to(policy, Search(_searched(selection), explanation))
    st.rerun()


def _searched(selection: Selection) -> object:
    """Identify the cases that a search uses. They do not depend on the split that is reported."""
    return selection.source, selection.model, selection.condition, selection.unit
