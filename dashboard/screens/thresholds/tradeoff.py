"""Show what the thresholds being tried would clear, refer and miss."""

from pathlib import Path

import pandas as pd
import streamlit as st

from posterior_pole.dashboard.state.session import open_case
from posterior_pole.dashboard.ui.text import counted, literal, table
from posterior_pole.dashboard.web.previews import preview
from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.screening import Accuracy, Counts
from posterior_pole.referral.condition import Condition
from posterior_pole.terms import GRADES, percent

MOST_MISSES = 30
TILES = {
    "cleared": "Cleared",
    "referred": "Referred",
    "needs_grading": "Needs grading",
    "missed": "Missed",
    "missed_severe": "Missed, severe",
}


def per_thousand(tried: Counts, in_force: Counts, condition: Condition) -> None:
    names = list(TILES)[: -1 if condition is Condition.CATARACT else None]
    for name, column in zip(names, st.columns(len(names), gap="xsmall"), strict=True):
        value, before = getattr(tried, name), getattr(in_force, name)
        style = ".1f" if name.startswith("missed") else ".0f"
        change = None if value is None else f"{value - before:+{style}}"
        column.metric(
            TILES[name],
            "no cases" if value is None else f"{value:{style}}",
            change if change and float(change) else None,
            delta_color="inverse" if name.startswith("missed") else "off",
            border=True,
            height=126,
        )


def accuracy_table(not_cleared: Accuracy, referred: Accuracy, counts: Counts | None, left_out: str) -> None:
    rows = [
        [name.replace("_", " ").capitalize(), estimate.as_text(".1%"), getattr(referred, name).as_text(".1%")]
        for name, estimate in vars(not_cleared).items()
    ]
    st.markdown(
        table(["With 95% confidence intervals", "Positive if not cleared", "Positive if referred"], rows)
    )
    ungradable = ""
    if counts and counts.cleared_ungradable is not None:
        ungradable = f"Ungradable cases that are cleared, per 1,000: {counts.cleared_ungradable:.1f}."
    st.caption(
        "A miss is a diseased case that is cleared; a person is assumed to catch the rest. Severe means "
        f"severe NPDR or PDR. The arrows compare with the thresholds in force. {ungradable} {left_out}"
    )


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
