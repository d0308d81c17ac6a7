"""Show what a change of thresholds or of model would do, before it is confirmed."""

from collections import Counter

import streamlit as st

from posterior_pole.clinic.grading.preview import Preview
from posterior_pole.dashboard.ui.text import counted, table
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import MEASURES, Policy


def show_preview(preview: Preview) -> None:
    if preview.before:
        before, after = describe_thresholds(preview.before), describe_thresholds(preview.after)
        if rows := [[name, before[name], after[name]] for name in before if before[name] != after[name]]:
            st.markdown(table(["Thresholds", "Now", "After"], rows))
    moves, loosened = preview.moves, preview.loosened
    cases = counted(len(preview.decisions), "open case")
    st.markdown(f"**{moves.total():,} of {cases} will change.** Signed cases never do.")
    if loosened:
        st.warning(
            f"**Cleared, or made less urgent:** {_describe_moves(loosened)}.", icon=":material/warning:"
        )
    if demoted := preview.no_longer_first:
        st.warning(
            f"**No longer listed first:** {counted(demoted, 'case')} with the same decision.",
            icon=":material/warning:",
        )
    if others := moves - loosened:
        st.markdown(f"{'Other changes' if loosened else 'The changes'}: {_describe_moves(others)}.")
    if masked := preview.snapshot.masked:
        st.caption(f"This leaves out {counted(masked, 'masked case')}, which may change too.")
    if preview.being_graded:
        st.caption(f"This leaves out {counted(preview.being_graded, 'case')} still being graded again.")


def describe_thresholds(policy: Policy) -> dict[str, str]:
    described = {
        str(condition): "review from {}, referral from {}".format(
            *map(threshold_text, policy.thresholds_for(condition))
        )
        for condition in Condition
    }
    return described | {
        "Severe NPDR or PDR": f"urgent from {threshold_text(policy.urgent)}",
        "Uncertainty": f"review from {MEASURES[policy.measure].lower()} {policy.uncertain:.3g}",
    }


def threshold_text(probability: float) -> str:
    return f"{probability * 100:.3g}%"


def _describe_moves(moves: Counter[tuple[Decision, Decision]]) -> str:
    return "; ".join(
        f"{count:,} from {old.label.lower()} to {new.label.lower()}"
        for (old, new), count in moves.most_common()
    )
