"""The Settings page: masked review, follow-up intervals and the data folder."""

from dataclasses import replace

import streamlit as st

from posterior_pole.clinic.store.settings import LONGEST_INTERVAL, Settings, save_settings, settings
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.errors import attempt, show_error
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import EntryError
from posterior_pole.terms import GRADES

MASKED_SHARES = {0.0: "Off", 0.05: "5%", 0.1: "10%", 0.25: "25%", 0.5: "50%", 1.0: "All patients"}


def show() -> None:
    current = settings(store())
    st.title("Settings", anchor=False)
    _masked_review(current)
    _intervals(current)
    st.subheader("Data", anchor=False)
    st.markdown(
        f"Photographs and records are kept in {literal(str(store().folder))}, and are sent nowhere else. "
        "To back them up at any time, run “posterior-pole backup FOLDER” in a terminal."
    )


def _masked_review(current: Settings) -> None:
    st.subheader("Masked review", anchor=False)
    st.markdown(
        "In masked review, the model's answer is hidden everywhere until you have signed the whole visit. "
        "Patients are chosen at random. Switch it on before you upload, because a case whose answer has "
        "already been shown counts as unmasked."
    )
    share = st.segmented_control(
        "Patients to mask",
        sorted({*MASKED_SHARES, current.masked_share}),
        default=current.masked_share,
        required=True,
        format_func=lambda share: MASKED_SHARES.get(share, f"{share:.0%}"),
        key=f"masked-{current.masked_share}",
    )
    if share != current.masked_share:
        attempt(lambda: save_settings(store(), replace(current, masked_share=share)))
    if share:
        st.caption(
            "An urgent case that is masked is not listed first, since that would give the answer away."
        )


def _intervals(current: Settings) -> None:
    st.subheader("Follow-up intervals", anchor=False)
    st.markdown(
        "These say how soon an eye of each grade should be seen again. The defaults are the International "
        "Council of Ophthalmology's. A change does not alter cases that are already signed."
    )
    with st.form("recall", border=False):
        intervals = tuple(
            column.text_input(grade, interval, LONGEST_INTERVAL).strip()
            for grade, interval, column in zip(GRADES, current.recall, st.columns(len(GRADES)), strict=True)
        )
        if st.form_submit_button("Save intervals"):
            try:
                save_settings(store(), replace(current, recall=intervals))
            except EntryError as error:
                show_error(error)
            else:
                st.toast("The intervals are saved.")
