"""The way from the Demo page back to the clinic's pages."""

import streamlit as st

from posterior_pole.clinic.intake.upload_log import batches
from posterior_pole.clinic.review.worklist import has_cases
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session


def leave_button() -> None:
    """Offer to return to the page before the demo, asking first if a room could then see patients."""
    with st.container(key="leave"):
        pressed = st.button("Leave", icon=":material/logout:", type="tertiary")
    if pressed and _holds_patients():
        _confirm()
    elif pressed:
        _leave()


@st.dialog("Leave the demo?")
def _confirm() -> None:
    st.markdown("The other pages show patients' details. Make sure that the room cannot see this screen.")
    with st.container(horizontal=True):
        if st.button("Stay in the demo", type="primary"):
            st.rerun()
        if st.button("Leave the demo"):
            _leave()


def _leave() -> None:
    page, query = session().last_clinic_page
    st.switch_page(page, query_params=query)


def _holds_patients() -> bool:
    """Return whether anything was uploaded. Even the name of a refused file can be a patient's."""
    return bool(batches(store(), 1)) or has_cases(store())
