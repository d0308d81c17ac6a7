"""Find it for me."""

from collections.abc import Callable

import streamlit as st

from posterior_pole.clinic.retraining.datasets import SHIPPED, Source, require_reviewed
from posterior_pole.dashboard.screens.thresholds.sliders import Found, Trial
from posterior_pole.dashboard.state.services import store
from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.intervals import Estimate
from posterior_pole.evaluation.operating_points import clears_more, for_capacity, for_sensitivity
from posterior_pole.evaluation.screening import Population


def finder(
    trial: Trial,
    source: Source,
    choosing: Callable[[], Population],
    part: str,
    prevalence: float,
    about: object,
) -> None:
    """`part` names the cases that it chooses on."""
    sensitivity, capacity = st.tabs(["Find it for a sensitivity", "For a capacity"])
    with (
        sensitivity.form("sensitivity", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        target = st.number_input("Sensitivity at least, %", 50.0, 99.9, 95.0, 0.5, "%g")
        by_sensitivity = st.form_submit_button("Find it for me", type="primary")
    with capacity.form("capacity", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        referrals = st.number_input("Referrals per 1,000", 0, 1000, 200, 10, width=125)
        looks = st.number_input("To a person", 0, 1000, 200, 10, width=100)
        by_capacity = st.form_submit_button("Find it for me", type="primary", key="by-capacity")
    try:
        if by_sensitivity:
            condition = choosing().condition
            require_reviewed(store(), source.key, condition)
            found = for_sensitivity(choosing(), trial.policy, target / 100)
            looser = clears_more(found.policy, trial.in_force, condition)
            words = (
                f"With 95% confidence, at least {target:g}% of eyes with {condition.lower()} are not "
                f"cleared, for the cameras and population of {part} only. It rests on {found.patients:,} "
                f"such patients there, one photograph each, of whom it clears {found.missed}. The figures "
                "here are of other patients."
                + " The model was also tuned on val, so it is approximate." * (source.key == SHIPPED)
                + " **It clears more than the thresholds in force do.**" * looser
            )
            trial.take(found.policy, Found(about, words, target / 100))
        elif by_capacity:
            words = (
                f"Chosen on {part} for {referrals} referrals and {looks} cases for a person per 1,000 at a "
                f"prevalence of {prevalence:.1%}. The figures here are of other patients, so they can differ."
            )
            trial.take(
                for_capacity(choosing(), trial.policy, prevalence, referrals, looks), Found(about, words)
            )
    except TooFewError as error:
        st.warning(str(error))
    else:
        if by_sensitivity or by_capacity:
            st.rerun()


def tell_found(found: Found, part: str, sensitivity: Estimate) -> None:
    """Beside the sensitivity on the `part` that is reported."""
    if sensitivity.is_surely_under(found.sensitivity):
        st.error(
            f"**It does not hold on these cases,** where the sensitivity is {sensitivity.as_text('.0%')}."
        )
    elif part.startswith("external"):
        st.warning("It was chosen on other cameras, so nothing is guaranteed for these cases.")
    else:
        st.info(found.words)
