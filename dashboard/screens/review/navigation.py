"""Move from case to case."""

import threading
from contextlib import suppress

import streamlit as st

from posterior_pole.clinic.review.next_case import NextCase, next_case
from posterior_pole.clinic.review.open_case import OpenCase, open_case
from posterior_pole.dashboard.components.signoff_form.signoff_form import draft_name
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import id_in_address, session
from posterior_pole.dashboard.web.previews import preview
from posterior_pole.errors import PosteriorPoleError

PRELOAD_DELAY_SECONDS = 0.4
"""Preloading waits this long, so that the open case reaches the screen first."""


def current_case() -> OpenCase | None:
    """Open the case in the page's address, or else the most urgent one."""
    asked = id_in_address("case")
    opened = open_case(store(), asked) if asked else None
    if asked and not opened:
        st.toast("That case was deleted, or was a copy of another.")
    if not opened and (following := _following(None)):
        opened = open_case(store(), following.id)
    if not opened:
        st.query_params.pop("case", None)
        return None
    if asked != opened.case.id:
        st.query_params["case"] = str(opened.case.id)
    _remember(opened)
    return opened


def go_to(case_id: int | None) -> None:
    st.query_params.from_dict({"case": str(case_id)} if case_id else {})


def go_to_next(case_id: int) -> None:
    skipped = review_state().skipped
    skipped.add(case_id)
    following = _following(case_id)
    if following and following.id in skipped and following.id != case_id:
        skipped.clear()  # Every case has had its turn, so a new round begins.
    go_to(following.id if following else None)


def go_back() -> None:
    opened = review_state().opened
    if len(opened) > 1:
        opened.pop()
        go_to(opened[-1])


def preload_next(case_id: int) -> None:
    """Decode the next photograph in the background while this one is looked at."""
    skipped, wanted = review_state().skipped.copy(), session().worklist_filter

    def preload() -> None:
        with suppress(PosteriorPoleError):
            following = next_case(store(), case_id, skipped, wanted)
            if following and following.photograph:
                preview(following.photograph)

    timer = threading.Timer(PRELOAD_DELAY_SECONDS, preload)
    timer.daemon = True
    timer.start()


def _following(case_id: int | None) -> NextCase | None:
    return next_case(store(), case_id, review_state().skipped, session().worklist_filter)


def _remember(opened: OpenCase) -> None:
    state, case = review_state(), opened.case
    if state.case_id != case.id:
        state.begin(case.id, case.signoff_id)
    elif state.known_signoff_id != case.signoff_id:
        state.form.interrupted_draft = draft_name(case.id, state.known_signoff_id)
        state.known_signoff_id, state.signed_elsewhere = case.signoff_id, True
    if state.opened[-1:] != [case.id]:
        state.opened.append(case.id)
