"""Find it for me."""

from collections.abc import Callable

import streamlit as st

from posterior_pole.clinic.sources import SHIPPED, Source, require_reviewed
from posterior_pole.dashboard.services import store
from posterior_pole.dashboard.sliders import Trial
from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.choosing import for_capacity, for_sensitivity
from posterior_pole.evaluation.screening import Population


def finder(
    trial: Trial, source: Source, choosing: Callable[[], Population], part: str, prevalence: float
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
            require_reviewed(store(), source.key)
            found = for_sensitivity(choosing(), trial.policy, target / 100)
            trial.take(
                found.policy,
                f"With 95% confidence, at least {target:g}% of eyes with {choosing().condition.lower()} are "
                f"not cleared, for that camera and population only. Chosen on {found.patients:,} such "
                f"patients in {part}, one photograph each, of whom it clears {found.missed}. The figures "
                "here are of other patients."
                + " The model was also tuned on val, so trust these more."
                * (source.key == SHIPPED),
            )
        elif by_capacity:
            trial.take(
                for_capacity(choosing(), trial.policy, prevalence, referrals, looks),
                f"Chosen on {part} for {referrals} referrals and {looks} cases for a person per 1,000. The "
                "figures above are of other patients, so they can differ.",
            )
    except TooFewError as error:
        st.warning(str(error))
    else:
        if by_sensitivity or by_capacity:
            st.rerun()
