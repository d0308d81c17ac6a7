"""The Settings page: watched folders, masked review, follow-up intervals, letters and the data folder."""

from dataclasses import replace
from typing import Any

import streamlit as st

from posterior_pole.clinic.store.settings import (
    LONGEST_ADDRESS,
    LONGEST_CLINIC_NAME,
    LONGEST_INTERVAL,
    Settings,
    save_settings,
    settings,
)
from posterior_pole.dashboard.screens.settings.watched_folders import watched_folders
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.errors import attempt, show_error
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import EntryError
from posterior_pole.referral.recall import ROWS

MASKED_SHARES = {0.0: "Off", 0.05: "5%", 0.1: "10%", 0.25: "25%", 0.5: "50%", 1.0: "All patients"}


def show() -> None:
    current = settings(store())
    st.title("Settings", anchor=False)
    watched_folders()
    _masked_review(current)
    _intervals(current)
    _letters(current)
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
        "These say how soon a patient should be seen, counted from the day of the photographs. Write each as "
        "a time, such as “3 months”. The defaults are the International Council of Ophthalmology's, but for "
        "the last two. A change does not alter visits that are already signed."
    )
    with st.form("recall", border=False):
        with st.container(horizontal=True):
            intervals = tuple(
                st.text_input(row, interval, LONGEST_INTERVAL, width=230).strip()
                for row, interval in zip(ROWS, current.recall, strict=True)
            )
        if st.form_submit_button("Save intervals"):
            _save("The intervals are saved.", recall=intervals)


def _letters(current: Settings) -> None:
    st.subheader("Letters", anchor=False)
    with st.form("letters", border=False):
        name = st.text_input("Clinic's name", current.clinic_name, LONGEST_CLINIC_NAME).strip()
        address = st.text_area(
            "Address and telephone number", current.clinic_address, max_chars=LONGEST_ADDRESS
        ).strip()
        if st.form_submit_button("Save letterhead"):
            _save("The letterhead is saved.", clinic_name=name, clinic_address=address)


def _save(confirmation: str, **changes: Any) -> None:
    try:
        save_settings(store(), replace(settings(store()), **changes))
    except EntryError as error:
        show_error(error)
    else:
        st.toast(confirmation)
