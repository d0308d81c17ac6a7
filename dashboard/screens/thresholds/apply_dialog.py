"""Put the thresholds that are being tried in force, and undo that."""

import pandas as pd
import streamlit as st

from posterior_pole.clinic.grading.preview import Preview
from posterior_pole.clinic.grading.threshold_versions import (
    ThresholdVersion,
    apply_thresholds,
    not_undone,
    undo_thresholds,
)
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.change_preview import describe_thresholds, show_preview
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.reviewer import ask_reviewer
from posterior_pole.dashboard.ui.text import literal, table
from posterior_pole.evaluation.misses import count_misses
from posterior_pole.evaluation.operating_points import relaxed
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.referral.policy import Policy


def version_name(version: ThresholdVersion | None) -> str:
    return f"version {version.number}, {literal(version.name)}" if version else "the model's own thresholds"


@st.dialog("Apply these thresholds", width="medium")
def apply_dialog(grader: FeatureGrader, preview: Preview, labelled: pd.DataFrame) -> None:
    _warn_if_relaxed(preview)
    show_preview(preview)
    if preview.before:
        _show_misses(labelled, preview.before, preview.after)
    with st.form("apply", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("A name for these thresholds", max_chars=LONGEST_NAME, autocomplete="off")
        reviewer = ask_reviewer("apply")
        if st.form_submit_button("Apply now", type="primary"):
            attempt(lambda: apply_thresholds(store(), grader, preview, name, reviewer))


@st.dialog("Undo the thresholds in force", width="medium")
def undo_dialog(grader: FeatureGrader, preview: Preview, history: list[ThresholdVersion]) -> None:
    st.markdown(f"This returns to {version_name(next(iter(not_undone(history)[1:]), None))}.")
    _warn_if_relaxed(preview)
    show_preview(preview)
    with st.form("undo", border=False):
        reviewer = ask_reviewer("undo")
        if st.form_submit_button("Undo now", type="primary"):
            attempt(lambda: undo_thresholds(store(), grader, preview, reviewer))


def show_versions(history: list[ThresholdVersion]) -> None:
    if not history:
        st.markdown("The model's own thresholds are in force. Move a slider, and press **Apply**.")
    for version in history:
        state = f"Undone by {literal(version.undone)}." if version.undone else ""
        st.markdown(
            f"**{version.number}. {literal(version.name)}**, by {literal(version.reviewer)} on "
            f"{version.at:%Y-%m-%d %H:%M}. {state}"
            + "".join(f"\n- {name}: {words}" for name, words in describe_thresholds(version.policy).items())
        )


def _warn_if_relaxed(preview: Preview) -> None:
    """Future cases are affected even when no open or labelled case is."""
    if preview.before and (names := relaxed(preview.before, preview.after)):
        st.warning(f"**This is less strict for {' and '.join(names)},** so more disease may be missed.")


def _show_misses(labelled: pd.DataFrame, policy_now: Policy, policy_after: Policy) -> None:
    """Show every kind of miss that changes, whichever condition the page is set to."""
    before, after = count_misses(labelled, policy_now), count_misses(labelled, policy_after)
    if any(after[miss] > before[miss] for miss in before):
        st.markdown(":red[**More disease would be missed**] among the labelled cases on this page.")
    rows = [
        [miss.label, f"{miss.eyes(labelled).sum():,}", before[miss], after[miss]]
        for miss in before
        if before[miss] != after[miss]
    ]
    if rows:
        st.markdown(table(["Misses among the labelled cases", "Out of", "Now", "After"], rows))
    elif before:
        st.markdown("The misses among the labelled cases on this page stay the same.")
