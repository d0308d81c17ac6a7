"""Show what the thresholds being tried would clear, refer and miss."""

from pathlib import Path

import pandas as pd
import streamlit as st

from posterior_pole.dashboard.screens.thresholds.selection import Selection
from posterior_pole.dashboard.screens.thresholds.sliders import Trial
from posterior_pole.dashboard.state.session import open_case
from posterior_pole.dashboard.ui.text import counted, literal, table
from posterior_pole.dashboard.web.previews import preview
from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.screening import CLEARED, POSITIVE, Accuracy, Unit
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.reporting.chapters import left_out
from posterior_pole.terms import GRADES, percent

MOST_MISSES = 30
TILES = {
    "cleared": "Cleared",
    "needs_grading": "Needs grading",
    "referred": "Referred",
    "missed": "Missed",
    "missed_severe": "Missed, severe",
}
MEANINGS = {
    Condition.RETINOPATHY: (
        "Referable means moderate NPDR or worse, and severe means severe NPDR or PDR. Maculopathy alone is "
        "not counted as referable, though an eye in which it or cataract is likely is referred too."
    ),
    Condition.CATARACT: "An eye in which retinopathy or maculopathy is likely is referred too.",
}


def per_thousand(selection: Selection, trial: Trial, prevalence: float) -> None:
    reported, unit = selection.reported, selection.unit
    tried, in_force = (
        reported.counts(selection.outcomes(policy), prevalence).rounded()
        for policy in (trial.policy, trial.in_force)
    )
    st.markdown(
        f"**Per 1,000 {unit}s screened,** estimated from {counted(len(reported.truth), unit)}, "
        f"{reported.positives:,} of them with {selection.condition.lower()}"
    )
    names = list(TILES)[: -1 if selection.condition is Condition.CATARACT else None]
    for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
        value, before, is_miss = getattr(tried, name), getattr(in_force, name), name.startswith("missed")
        style = ".1f" if is_miss else ".0f"
        change = None if value is None else f"{value - before:+{style}}"
        column.metric(
            TILES[name],
            "unknown" if value is None else f"{value:{style}}",
            change if change and float(change) else None,
            delta_color="inverse" if is_miss else "off",
            border=True,
            height="stretch",
        )
    cleared = (_diseased_cleared(selection.counted_by(one), trial.policy) for one in (Unit.EYE, Unit.VISIT))
    st.caption(f"The missed are among the cleared. Here they are {' and '.join(cleared)} with the condition.")


def _diseased_cleared(selection: Selection, policy: Policy) -> str:
    outcomes = selection.outcomes(policy)[selection.reported.truth >= POSITIVE]
    return f"{(outcomes == CLEARED).sum():,} of {counted(len(outcomes), selection.unit)}"


def accuracy_table(not_cleared: Accuracy, referred: Accuracy) -> None:
    rows = [
        [name.replace("_", " ").capitalize(), estimate.as_text(".1%"), getattr(referred, name).as_text(".1%")]
        for name, estimate in vars(not_cleared).items()
    ]
    st.markdown(
        table(["With 95% confidence intervals", "Positive if not cleared", "Positive if referred"], rows)
    )


def explain(selection: Selection, policy: Policy, prevalence: float) -> None:
    """Say what the page's words and figures mean, and which cases they leave out."""
    sentences = [
        MEANINGS[selection.condition],
        "A miss is a diseased case that is cleared; a person is assumed to catch the rest. The bars' colours "
        "and the ROC's points follow the whole rule, and its curve the probability alone. The arrows compare "
        "with the thresholds in force.",
    ]
    if not selection.reported.lacking:
        ungradable = selection.reported.counts(selection.outcomes(policy), prevalence).cleared_ungradable
        if ungradable is not None:
            sentences.append(f"Ungradable cases that are cleared, per 1,000: {ungradable:.1f}.")
    st.caption(" ".join([*sentences, left_out(selection.predictions)]))


def missed_cases(rows: pd.DataFrame, condition: Condition) -> None:
    if rows.empty:
        st.markdown("None of these cases is missed.")
        return
    can_open = "file" in rows
    shown = f"The worst {MOST_MISSES} are shown" if len(rows) > MOST_MISSES else "The worst come first"
    st.markdown(
        f"{counted(len(rows), 'photograph')} with {condition.lower()} would be cleared. {shown}. "
        + (
            "They are from every data split; click one to see it."
            if can_open
            else "The public photographs do not come with Posterior Pole."
        )
    )
    with st.container(horizontal=True, gap="xsmall"):
        for index, row in rows.head(MOST_MISSES).iterrows():
            truth = "Cataract" if condition is Condition.CATARACT else GRADES[int(row["dr_grade"])]
            label = f"{truth}, probability {percent(row[condition.score])}"
            if st.button(label, f"miss-{index}", disabled=not can_open, size="small"):
                if "case" in row:
                    open_case(int(row["case"]))
                _photograph(Path(row["file"]), label)


@st.dialog("A missed photograph", width="medium")
def _photograph(file: Path, label: str) -> None:
    st.markdown(f"{literal(file.name)}: {label}")
    try:
        st.image(preview(file).jpeg, alt=label)
    except UnreadableFileError as error:
        st.error(literal(error.cause))
