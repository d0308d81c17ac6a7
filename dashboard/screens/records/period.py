"""Draw the choice of the period that the Records page covers."""

from datetime import date, timedelta
from typing import NamedTuple

import streamlit as st

from posterior_pole.imaging.identity import EARLIEST

DATES = "Other dates"


class Period(NamedTuple):
    """The first and the last day of the visits. None leaves that end open."""

    since: date | None
    until: date | None


def choose_period(today: date) -> Period:
    first = today.replace(day=1)
    end_of_last_month = first - timedelta(1)
    periods = {
        "All time": Period(None, None),
        "This month": Period(first, None),
        "Last month": Period(end_of_last_month.replace(day=1), end_of_last_month),
        "Last 12 months": Period(today - timedelta(364), None),
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.segmented_control(
            "Visits of",
            [*periods, DATES],
            default="All time",
            required=True,
            key="period",
            persist_state="session",
        )
        if chosen in periods:
            return periods[chosen]
        return Period(_date_box("From"), _date_box("To"))


def _date_box(label: str) -> date | None:
    return st.date_input(
        label, None, EARLIEST, format="YYYY-MM-DD", key=f"period-{label}", width=150, persist_state="session"
    )
