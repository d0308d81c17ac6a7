"""The Records page: how often clinicians and the model agree, and the cases as CSV files."""

from datetime import date
from functools import partial

import streamlit as st

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.review.agreement import Agreement, Summary, summarise
from posterior_pole.clinic.review.worklist import has_cases
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.agreement import agreement_table
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.empty_state import REVIEW, UPLOAD, empty_state
from posterior_pole.dashboard.ui.text import table
from posterior_pole.referral.clinician_grade import OUTCOMES
from posterior_pole.referral.decision import Decision


def show() -> None:
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.title("Records", anchor=False)
    if not has_cases(store()):
        advice = "Once cases are signed, this page shows how often you and the model agree."
        empty_state("No cases yet", advice, UPLOAD)
    with heading:
        _download_button("Signed cases as CSV", "signed-cases", signed_only=True)
        _download_button("All cases as CSV", "all-cases", signed_only=False)

    summary = summarise(store())
    if not summary.masked.cases and not summary.unmasked.cases:
        advice = "Sign some cases to see how often you and the model agree."
        empty_state("Nothing is signed yet", advice, REVIEW)
    left, right = st.columns((3, 2), gap="large")
    with left:
        agreement_table(summary)
        _confusion_table("Masked", summary.masked, "None yet. You can switch masked review on in Settings.")
        _confusion_table("Unmasked", summary.unmasked, "None yet.")
    with right:
        _signed_table(summary)


def _download_button(label: str, file_name: str, signed_only: bool) -> None:
    st.download_button(
        label,
        partial(export_csv, store(), signed_only),
        f"{file_name}-{date.today()}.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )


def _confusion_table(kind: str, agreement: Agreement, when_empty: str) -> None:
    st.subheader(f"{kind} sign-offs", anchor=False)
    rows = []
    for decision in Decision:
        counts = [agreement.confusion[decision, outcome] for outcome in OUTCOMES]
        if any(counts):
            rows.append([badge(decision), *(count or "" for count in counts)])
    header = ["Model ↓ Clinician →", *(outcome.label for outcome in OUTCOMES)]
    st.markdown(table(header, rows) if rows else when_empty)


def _signed_table(summary: Summary) -> None:
    st.subheader("Signed so far", anchor=False)
    rows = [[badge(status), share] for status, share in summary.signed.items()]
    st.markdown(table(["The model's decision", "Photographs signed"], rows))
    st.caption("Sign routine cases too: that is the only way to find the disease that the model misses.")
