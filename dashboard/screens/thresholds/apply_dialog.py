"""Put the thresholds that are being tried in force, and undo that."""

import streamlit as st

from posterior_pole.clinic.grading.threshold_versions import (
    Changes,
    ThresholdVersion,
    apply_thresholds,
    changes,
    not_undone,
    undo_thresholds,
)
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.text import counted, literal, table
from posterior_pole.evaluation.operating_points import thresholds_of
from posterior_pole.evaluation.screening import Population
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import MEASURES, Policy


def version_name(version: ThresholdVersion | None) -> str:
    return f"version {version.number}, {literal(version.name)}" if version else "the model's own"


@st.dialog("Apply these thresholds", width="medium")
def apply_dialog(grader: FeatureGrader, now: Policy, policy: Policy, cases: Population) -> None:
    _compare(grader, now, policy)
    if cases.positives:
        before, after = (cases.misses(one) for one in (now, policy))
        (st.warning if after > before else st.markdown)(
            f"Of the {cases.positives:,} cases on the page with {cases.condition.lower()}, {after} would be "
            f"missed, against {before} now."
        )
    with st.form("apply", border=False):
        name = st.text_input("A name for them", max_chars=LONGEST_NAME, autocomplete="off")
        reviewer = _reviewer()
        if st.form_submit_button("Apply now", type="primary"):
            attempt(lambda: apply_thresholds(store(), grader, policy, name, reviewer))


@st.dialog("Undo the thresholds in force", width="medium")
def undo_dialog(grader: FeatureGrader, history: list[ThresholdVersion]) -> None:
    current, *earlier = not_undone(history)
    st.markdown(f"This returns to {version_name(earlier[0] if earlier else None)}.")
    _compare(grader, current.policy, earlier[0].policy if earlier else grader.policy)
    with st.form("undo", border=False):
        reviewer = _reviewer()
        if st.form_submit_button("Undo now", type="primary"):
            attempt(lambda: undo_thresholds(store(), grader, current.number, reviewer))


def show_versions(history: list[ThresholdVersion]) -> None:
    if not history:
        st.markdown("The model's own thresholds are in force. Move a slider, and press **Apply**.")
    for version in history:
        state = f"Undone by {literal(version.undone)}." if version.undone else ""
        st.markdown(
            f"**{version.number}. {literal(version.name)}**, by {literal(version.reviewer)} on "
            f"{version.at:%Y-%m-%d %H:%M}. {state}  \n"
            + "; ".join(f"{name}: {words}" for name, words in _settings(version.policy).items())
        )


def _reviewer() -> str:
    return st.text_input("Your name", session().reviewer, LONGEST_NAME)


def _settings(policy: Policy) -> dict[str, str]:
    words = {
        str(condition): "a person from {:.1%}, refer from {:.1%}".format(*thresholds_of(policy, condition))
        for condition in Condition
    }
    return words | {"Uncertainty": f"a person from {MEASURES[policy.measure].lower()} {policy.uncertain:.3g}"}


def _compare(grader: FeatureGrader, now: Policy, policy: Policy) -> None:
    before, after = _settings(now), _settings(policy)
    st.markdown(
        table(
            ["", "Now", "After"],
            ([name, before[name], after[name]] for name in before if before[name] != after[name]),
        )
    )
    _tell(changes(store(), grader, policy))


def _tell(found: Changes) -> None:
    st.markdown(
        f"**{found.changed:,} of {counted(found.open, 'open case')} will change.** Signed cases never do."
    )
    if found.moves:
        st.caption(
            "; ".join(
                f"{count:,} from {old.label.lower()} to {new.label.lower()}"
                for (old, new), count in found.moves.most_common()
            )
        )
    if found.newly_cleared:
        st.warning(
            f"{counted(found.newly_cleared, 'case')} that a person would have seen will be called routine."
        )
