"""Draw the receipt, which stands in for the form once the last visit is signed."""

import streamlit as st

from posterior_pole.dashboard.components import component


def receipt(entry_id: str) -> None:
    with st.container(key="unseen-receipt"):
        component("receipt", "signoff_form/entries")(key="receipt", data={"entry": entry_id})
