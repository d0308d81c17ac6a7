"""How clinician and model agree, and the cases as a table."""

from datetime import date
from functools import partial

import streamlit as st

from posterior_pole.clinic.review.worklist import has_cases
from posterior_pole.dashboard.state.preload import wait_for_imports
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.badges import badge
from posterior_pole.dashboard.ui.empty_state import REVIEW, UPLOAD, empty_state
from posterior_pole.dashboard.ui.text import table
from posterior_pole.referral.clinician_grade import OUTCOMES
from posterior_pole.referral.decision import Decision

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Records", anchor=False)
if not has_cases(store()):
    empty_state(
        "No cases yet", "Once cases are signed, this page shows how often you and the model agree.", UPLOAD
    )

wait_for_imports()

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.review.agreement import summarise

for words, signed_only in (("Signed cases", True), ("All cases", False)):
    heading.download_button(
        f"{words} as CSV",
        partial(export_csv, store(), signed_only),
        f"{words.lower().replace(' ', '-')}-{date.today()}.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )

summary = summarise(store())
kinds = {"Blind": summary.masked, "Sighted": summary.unmasked}
if not any(one.cases for one in kinds.values()):
    empty_state("Nothing is signed yet", "Sign some cases to see how often you and the model agree.", REVIEW)

left, right = st.columns((3, 2), gap="large")
with left:
    st.subheader("Agreement with the model", anchor=False)
    rows: list[list[object]] = [
        ["Photographs signed", *(f"{one.cases:,}" for one in kinds.values())],
        ["Same outcome", *(one.same_outcome for one in kinds.values())],
        ["Same grade", *(one.same_grade for one in kinds.values())],
        [
            "Quadratic kappa of grades",
            *("too few" if one.kappa is None else f"{one.kappa:.2f}" for one in kinds.values()),
        ],
        ["Referred by you, routine to the model", *(one.missed for one in kinds.values())],
    ]
    st.markdown(table(["", *kinds], rows))
    st.caption(
        "Trust the blind column: whoever sees the model's answer leans towards it. A photograph counts once,"
        " by its blind sign-off if it has one. “Uncertain” is no outcome, so it is left out of “same "
        "outcome”."
    )
with right:
    st.subheader("Signed so far", anchor=False)
    st.markdown(
        table(
            ["The model's decision", "Photographs signed"],
            [[badge(one), share] for one, share in summary.signed.items()],
        )
    )
    st.caption("What the model misses can only be found among the routine cases that somebody signs.")

for kind, one in kinds.items():
    left.subheader(f"{kind} outcomes", anchor=False)
    decisions = [
        decision for decision in Decision if any(one.table[decision, outcome] for outcome in OUTCOMES)
    ]
    if decisions:
        rows = [
            [badge(decision), *(one.table[decision, outcome] or "" for outcome in OUTCOMES)]
            for decision in decisions
        ]
        left.markdown(table(["Model, by your outcome", *(outcome.label for outcome in OUTCOMES)], rows))
    else:
        left.markdown(
            "None yet. Blind review is switched on in Settings." if kind == "Blind" else "None yet."
        )
