"""Blind review, recall intervals, and where the data is."""

from dataclasses import replace

import streamlit as st

from posterior_pole.clinic.store.settings import LONGEST_INTERVAL, save_settings, settings
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.terms import GRADES

SHARES = {0.0: "Off", 0.05: "5%", 0.1: "10%", 0.25: "25%", 0.5: "50%", 1.0: "All cases"}

chosen = settings(store())
st.title("Settings", anchor=False)

st.subheader("Blind review", anchor=False)
st.markdown(
    "Hides the model's answer, in the worklist too, until you have signed. Patients are drawn at random, "
    "both eyes together. Switch it on before you upload: a case whose answer has been shown counts as "
    "sighted."
)
share = st.segmented_control(
    "Patients reviewed blind",
    sorted({*SHARES, chosen.masked_share}),
    default=chosen.masked_share,
    required=True,
    format_func=lambda share: SHARES.get(share, f"{share:.0%}"),
    key=f"blind-{chosen.masked_share}",
)
if share != chosen.masked_share:
    attempt(lambda: save_settings(store(), replace(chosen, masked_share=share)))
if share:
    st.caption("The order cannot give the answer away, so a blind case that is urgent is not listed first.")

st.subheader("Recall", anchor=False)
st.markdown(
    "The defaults are the International Council of Ophthalmology's. A signed case keeps the interval that it"
    " had."
)
with st.form("recall", border=False):
    recall = tuple(
        column.text_input(grade, interval, LONGEST_INTERVAL).strip()
        for grade, interval, column in zip(GRADES, chosen.recall, st.columns(len(GRADES)), strict=True)
    )
    if st.form_submit_button("Save intervals"):
        save_settings(store(), replace(chosen, recall=recall))
        st.toast("Recall intervals are saved.")

st.subheader("Data", anchor=False)
st.markdown(
    f"Photographs and records are in {literal(str(store().folder))}, and are sent nowhere else. "
    "To copy them at any time, run “posterior-pole backup FOLDER”."
)
