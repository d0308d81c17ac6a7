"""The Records page: a period's letters and exports, its rates, and agreement with the model."""

import streamlit as st

from posterior_pole.clinic.review.agreement import summarise
from posterior_pole.clinic.review.rates import rates
from posterior_pole.clinic.review.worklist import has_cases
from posterior_pole.dashboard.screens.records.agreement import show_agreement
from posterior_pole.dashboard.screens.records.downloads import show_downloads
from posterior_pole.dashboard.screens.records.period import choose_period
from posterior_pole.dashboard.screens.records.rates import show_rates
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.empty_state import REVIEW, UPLOAD, empty_state


def show() -> None:
    st.title("Records", anchor=False)
    if not has_cases(store()):
        advice = "Once visits are signed, this page gives their letters, rates and agreement with the model."
        empty_state("No cases yet", advice, UPLOAD)
    period = choose_period(store().today())
    whole = rates(store(), *period)
    show_downloads(period, whole.signed.count)
    if not whole.visits:
        empty_state("No visit in this period", "Choose other dates above.")
    if not whole.signed.count:
        advice = "Sign some visits to see their rates, and how often you and the model agree."
        empty_state("Nothing is signed yet", advice, REVIEW)
    show_rates(period, whole)
    show_agreement(summarise(store(), *period))
