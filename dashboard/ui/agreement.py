"""Draw how often clinicians and the model agree."""

import streamlit as st

from posterior_pole.clinic.review.agreement import Summary
from posterior_pole.dashboard.ui.text import table
from posterior_pole.referral.decision import Decision


def agreement_table(summary: Summary) -> None:
    both = (summary.masked, summary.unmasked)
    kappas = ["too few" if column.kappa is None else f"{column.kappa:.2f}" for column in both]
    rows: list[list[object]] = [
        ["Visits signed", *(f"{column.visits:,}" for column in both)],
        ["Same outcome, by visit", *(column.same_outcome for column in both)],
        ["Same grade, by eye", *(column.same_grade for column in both)],
        ["Quadratic-weighted kappa of grades", *kappas],
        ["Referrals that the model called routine", *(column.missed for column in both)],
    ]
    st.subheader("Agreement with the model", anchor=False)
    st.markdown(table(["", "Masked", "Unmasked"], rows))
    st.caption(
        "A masked sign-off was made without seeing the model's answer. Trust that column more, because "
        "people lean towards an answer that they have seen. Each visit counts once, by its masked "
        f"sign-off if it has one. “Same outcome” leaves out the model's “{Decision.UNCERTAIN.label}”."
    )
