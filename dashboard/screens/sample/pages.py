"""Say which pages the sample clinic has, and what its patients are."""

import streamlit as st

from posterior_pole.dashboard.ui.empty_state import WORKLIST, empty_state
from posterior_pole.demo.sample_visits import PATIENTS

PAGES = ("Upload", "Worklist", "Review", "Due", "Records", "Patient")
"""The sample clinic has only these, so it has no thresholds, retraining or watched folder."""


def introduce_sample() -> None:
    """Stand in for the uploader, since the sample clinic takes no photographs."""
    st.title("Sample clinic", anchor=False)
    patients = "; ".join(f"**{number}** {patient.story}" for number, patient in PATIENTS.items())
    st.markdown(
        f"Every photograph is made from one healthy retina. Patient {patients}. "
        "Review and sign them, and print their letters under Records."
    )


def refuse_page(title: str) -> None:
    advice = "Remove the sample clinic to use this page with your own photographs."
    empty_state(f"The sample clinic has no {title} page", advice, WORKLIST)
