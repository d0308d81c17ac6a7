"""Draw the controls that narrow the worklist."""

from collections.abc import Mapping

import streamlit as st

from posterior_pole.clinic.records.cases import CaseStatus
from posterior_pole.clinic.records.visits import STATUSES
from posterior_pole.clinic.review.worklist import Filter, ReviewStatus
from posterior_pole.dashboard.ui.badges import LOOKS
from posterior_pole.imaging.identity import EARLIEST


def show_filters() -> Filter:
    """Draw the search box, the choice of visits and the dates, and return the whole filter."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        search = st.text_input(
            "Search",
            type="search",
            placeholder="Patient ID, name or file name",
            key="search",
            live=True,
            persist_state="session",
        )
        review_status = st.segmented_control(
            "Show",
            list(ReviewStatus),
            default=ReviewStatus.OPEN,
            required=True,
            key="status",
            persist_state="session",
        )
        since, until = (
            st.date_input(
                label, None, EARLIEST, format="YYYY-MM-DD", key=label, width=150, persist_state="session"
            )
            for label in ("From", "To")
        )
    return Filter(review_status, search, since, until, tuple(_chosen_statuses()))


def show_status_counts(counts: Mapping[CaseStatus, int]) -> None:
    """Draw each status with its number of visits, as a button that filters by it."""
    chosen = _chosen_statuses()
    with st.container(horizontal=True, gap="xsmall"):
        for status in STATUSES:
            if status in counts or status in chosen:
                colour, icon = LOOKS[status]
                if status not in chosen:
                    icon = f":{colour}[{icon}]"
                st.button(
                    f"{icon} {status.label} **{counts.get(status, 0):,}**",
                    f"status-{status}",
                    on_click=chosen.symmetric_difference_update,
                    args=({status},),
                    type="primary" if status in chosen else "secondary",
                    size="small",
                )


def _chosen_statuses() -> set[CaseStatus]:
    chosen: set[CaseStatus] = st.session_state.setdefault("statuses", set())
    return chosen
