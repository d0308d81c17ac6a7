"""From case to case."""

import threading
from contextlib import suppress

import streamlit as st

from posterior_pole.clinic.records.cases import Case, find_case
from posterior_pole.clinic.review.worklist import next_case
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import Session, asked_for, session
from posterior_pole.dashboard.web.previews import preview
from posterior_pole.errors import PosteriorPoleError


def current_case() -> Case | None:
    """The one in the page's address, or else the most pressing."""
    tab, asked = session(), asked_for("case")
    case = find_case(store(), asked) if asked else None
    if asked and not case:
        st.toast("That case was deleted, or was a copy of another.")
    case = case or _following(tab, None)
    if case is None:
        st.query_params.pop("case", None)
        return None
    if asked != case.id:
        st.query_params["case"] = str(case.id)
    if case.id not in tab.seen_signoff:
        tab.open(case.id, case.signoff_id)
    if tab.trail[-1:] != [case.id]:
        tab.trail.append(case.id)
    return case


def go_to(case_id: int | None) -> None:
    st.query_params.from_dict({"case": str(case_id)} if case_id else {})


def go_on(case: Case) -> None:
    tab = session()
    tab.skipped.add(case.id)
    following = _following(tab, case)
    if following and following.id in tab.skipped:
        tab.skipped.clear()  # Round again.
    go_to(following.id if following else None)


def go_back() -> None:
    trail = session().trail
    if len(trail) > 1:
        trail.pop()
        go_to(trail[-1])


def prepare_next(case: Case) -> None:
    """Decode the next photograph while this one is looked at."""

    def prepare(tab: Session) -> None:
        with suppress(PosteriorPoleError):
            if (following := _following(tab, case)) and following.has_picture:
                preview(store().originals.path(following.file))

    timer = threading.Timer(0.4, prepare, [session()])  # Once this one is on the screen.
    timer.daemon = True
    timer.start()


def _following(tab: Session, case: Case | None) -> Case | None:
    return next_case(store(), case, tab.skipped.copy(), tab.wanted)
