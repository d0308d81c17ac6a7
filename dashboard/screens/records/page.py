"""The Records page: a period's letters and exports, its rates, and agreement with the model."""

import streamlit as st

from posterior_pole.clinic.review.rates import count_visits, figures
from posterior_pole.dashboard.screens.records.agreement import show_agreement
from posterior_pole.dashboard.screens.records.downloads import show_downloads
from posterior_pole.dashboard.screens.records.period import choose_period
from posterior_pole.dashboard.screens.records.rates import show_rates
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.empty_state import REVIEW, UPLOAD, empty_state


def show() -> None:
    st.title("Records", anchor=False)
    visits = count_visits(store())
    if not visits:
        advice = "Once visits are signed, this page gives their letters, rates and agreement with the model."
        empty_state("No cases yet", advice, UPLOAD)
    period = choose_period(store().today(), visits)
    with st.spinner("Counting the visits"):
        found = figures(store(), *period)
    whole = found.whole
    show_downloads(period, whole.signed.count)
    if not whole.visits:
        empty_state("No visit in this period", "Choose other dates above.")
    if not whole.signed.count:
        advice = "Sign some visits to see their rates, and how often you and the model agree."
        empty_state("Nothing is signed yet", advice, REVIEW)
    show_rates(found)
    show_agreement(found.agreement)
