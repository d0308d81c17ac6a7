"""Draw the choice of the period that the Records page covers."""

from datetime import date, timedelta
from typing import NamedTuple

import streamlit as st

from posterior_pole.imaging.identity import EARLIEST

ALL_TIME, RECENT, DATES = "All time", "Last 3 months", "Other dates"
MANY_VISITS = 3000
"""A larger clinic's page opens on the recent visits, because counting them all would make it wait."""


class Period(NamedTuple):
    """The first and the last day of the visits. None leaves that end open."""

    since: date | None
    until: date | None

    def __str__(self) -> str:
        ends = [f"{word} {day}" for word, day in (("from", self.since), ("to", self.until)) if day]
        return " ".join(ends) or "of all time"


def choose_period(today: date, visits: int) -> Period:
    first = today.replace(day=1)
    end_of_last_month = first - timedelta(1)
    periods = {
        ALL_TIME: Period(None, None),
        "This month": Period(first, None),
        "Last month": Period(end_of_last_month.replace(day=1), end_of_last_month),
        RECENT: Period(today - timedelta(91), None),
        "Last 12 months": Period(today - timedelta(364), None),
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.segmented_control(
            "Visits of",
            [*periods, DATES],
            default=RECENT if visits > MANY_VISITS else ALL_TIME,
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
