"""Draw how often clinicians and the model agree, outcome by outcome."""

import streamlit as st

from posterior_pole.clinic.review.agreement import Agreement, Summary
from posterior_pole.dashboard.ui.agreement import agreement_table
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.text import table
from posterior_pole.referral.clinician_grade import OUTCOME_LABELS, OUTCOMES
from posterior_pole.referral.decision import Decision

TABLE_WIDTH = 500


def show_agreement(summary: Summary) -> None:
    agreement_table(summary)
    with st.container(horizontal=True, gap="medium"):
        _confusion_table("Masked", summary.masked, "None yet. You can switch masked review on in Settings.")
        _confusion_table("Unmasked", summary.unmasked, "None yet.")
        _signed_table(summary)


def _confusion_table(kind: str, agreement: Agreement, when_empty: str) -> None:
    rows = []
    for decision in Decision:
        counts = [agreement.confusion[decision, outcome] for outcome in OUTCOMES]
        if any(counts):
            rows.append([badge(decision), *(f"{count:,}" if count else "" for count in counts)])
    header = ["Model ↓ Clinician →", *(OUTCOME_LABELS[outcome] for outcome in OUTCOMES)]
    with st.container(width=TABLE_WIDTH):
        st.subheader(f"{kind} sign-offs", anchor=False)
        st.markdown(table(header, rows) if rows else when_empty)


def _signed_table(summary: Summary) -> None:
    rows = [[badge(status), share] for status, share in summary.signed.items()]
    with st.container(width=TABLE_WIDTH):
        st.subheader("Signed so far", anchor=False)
        st.markdown(table(["The model's decision", "Visits signed"], rows))
        st.caption("Sign routine visits too: that is the only way to find the disease that the model misses.")
