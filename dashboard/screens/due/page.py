"""The Due page: who is due or overdue, and which referrals are not yet marked as seen."""

import math

import streamlit as st

from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.follow_up import FollowUp, Stage, follow_ups, recently_seen
from posterior_pole.clinic.review.worklist import latest_change_of_lists
from posterior_pole.clinic.store.connection import folded
from posterior_pole.dashboard.components.listing.listing import Part, Row, listing
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import rerun_when_changed
from posterior_pole.dashboard.ui.empty_state import WORKLIST, empty_state
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.dashboard.ui.visits import seen
from posterior_pole.dashboard.ui.visits.cells import follow, opens, patient_cell, status_badge

ROWS_PER_PAGE = MOST_SEEN = 50
HORIZONS = {30: "30 days", 91: "3 months", 366: "12 months"}
ALL, REFERRALS, SEEN = "All", "Referrals not yet seen", "Seen"
WIDTHS = {"Patient": 22, "Visit": 19, "Action": 25, "When": 17, "": 17}


def show() -> None:
    rerun_when_changed(latest_change_of_lists(store()), every=5, read=latest_change_of_lists)
    st.title("Due", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        search = st.text_input(
            "Search", type="search", placeholder="Patient ID or name", key="due-search", live=True
        )
        days = st.segmented_control(
            "Due within",
            HORIZONS,
            default=30,
            required=True,
            format_func=HORIZONS.__getitem__,
            key="due-horizon",
            persist_state="session",
        )
    words = folded(search).split()
    waiting = [entry for entry in follow_ups(store(), days) if _matches(entry.visit, words)]
    waiting.sort(key=lambda entry: not entry.action.is_referral)  # Years of lapsed recalls would bury them.
    groups: dict[str, list[FollowUp]] = {
        ALL: waiting,
        **{
            stage: [entry for entry in waiting if entry.stage is stage]
            for stage in (Stage.OVERDUE, Stage.DUE)
        },
        REFERRALS: [entry for entry in waiting if entry.action.is_referral],
    }
    chosen = st.segmented_control(
        "Show",
        [*groups, SEEN],
        default=ALL,
        required=True,
        format_func=lambda name: f"{name} **{len(groups[name]):,}**" if name in groups else name,
        key="due-group",
        label_visibility="collapsed",
        persist_state="session",
    )
    if chosen == SEEN:
        _show_seen([visit for visit in recently_seen(store(), MOST_SEEN) if _matches(visit, words)])
    else:
        _show_waiting(groups[chosen], f"due-page-{chosen}-{days}-{search}")
    seen.show_confirmation()


def _matches(visit: Visit, words: list[str]) -> bool:
    return all(word in folded(f"{visit.patient.identifier} {visit.patient.name}") for word in words)


def _show_waiting(entries: list[FollowUp], page_key: str) -> None:
    if not entries:
        advice = "A signed visit is listed here as its date nears, and a referral until it is marked as seen."
        empty_state("Nobody to follow up here", advice, WORKLIST)
    page_count = math.ceil(len(entries) / ROWS_PER_PAGE)
    page = st.session_state.get(page_key, 1)
    start = (page - 1) * ROWS_PER_PAGE if page <= page_count else 0  # The control goes back to 1 as well.
    shown = entries[start : start + ROWS_PER_PAGE]
    clicked = listing("due", WIDTHS, [_waiting_row(entry) for entry in shown])
    follow(clicked)
    seen.ask_if_clicked(clicked, [entry.visit for entry in entries])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Referrals come first, then the earliest date. A patient's next visit ends their recall.")
        if page_count > 1:
            st.pagination(page_count, width=340, key=page_key)


def _waiting_row(entry: FollowUp) -> Row:
    visit, days = entry.visit, counted(abs(entry.days_left), "day")
    if entry.stage is Stage.OVERDUE:
        when = Part(f"{days} overdue", "strong", "red", "warning")
    else:
        when = Part(f"in {days}" if entry.days_left else "today")
    button = [seen.mark_button(visit)] if entry.action.is_referral else []
    return Row(
        [patient_cell(visit), _visit_cell(visit), [Part(str(entry.action))], [when], button], opens(visit)
    )


def _show_seen(visits: list[Visit]) -> None:
    if not visits:
        empty_state(
            "No referral is marked as seen", "Mark a referral once a specialist has seen the patient."
        )
    clicked = listing("seen", WIDTHS, [_seen_row(visit) for visit in visits])
    follow(clicked)
    seen.ask_if_clicked(clicked, visits)
    st.caption(f"These are the last {MOST_SEEN} at most. An earlier mark is undone on the patient's page.")


def _seen_row(visit: Visit) -> Row:
    when = Part(f"seen on {visit.seen}")
    cells = [
        patient_cell(visit),
        _visit_cell(visit),
        [Part(str(visit.action))],
        [when],
        [seen.undo_button(visit)],
    ]
    return Row(cells, opens(visit))


def _visit_cell(visit: Visit) -> list[Part]:
    return [status_badge(visit), Part(str(visit.taken), "small")]
