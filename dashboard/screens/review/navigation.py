"""Move from visit to visit."""

import streamlit as st

from posterior_pole.clinic.review.next_visit import Place, ReviewOrder
from posterior_pole.clinic.review.open_visit import OpenVisit, open_visit
from posterior_pole.dashboard.components.signoff_form.signoff_form import version_of
from posterior_pole.dashboard.screens.review.state import review_state
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import id_in_address, session

VERSIONS_KEPT = 4


def current_visit() -> OpenVisit | None:
    """Open the visit of the case in the page's address, or else the most urgent one."""
    asked = id_in_address("case")
    opened = open_visit(store(), asked) if asked else None
    if asked and not opened:
        # Removing one photograph leaves the rest of its visit open.
        others = (
            case.id
            for visit in review_state().drawn.values()
            if asked in (case.id for case in visit.cases)
            for case in visit.cases
        )
        opened = next(filter(None, (open_visit(store(), case_id) for case_id in others)), None)
        st.toast("That photograph was deleted, or was a copy of another.")
    if not opened and (following := _following(None)):
        opened = open_visit(store(), following)
    if not opened:
        st.query_params.pop("case", None)
        return None
    if asked in [case.id for case in opened.visit.cases]:
        review_state().address = asked
    else:
        go_to(opened.visit.id)
    _remember(opened)
    return opened


def first_in_view(opened: OpenVisit) -> int:
    """Return the photograph that the address names, unless that only stands for the visit."""
    asked, visit, answer = id_in_address("case"), opened.visit, opened.answer
    if asked and asked != visit.id:
        return asked
    if answer is None or not answer.eyes:
        return visit.cases[0].id
    return answer.ranked[0][1].deciding


def go_to(case_id: int | None) -> None:
    review_state().address = case_id
    st.query_params.from_dict({"case": str(case_id)} if case_id else {})


def keep_address() -> None:
    """On a busy machine an action can arrive twice, and then brings back the address that it left."""
    go_to(review_state().address)


def go_to_next(visit_id: int, signed: bool = False) -> None:
    """A visit that has just been signed opens again if it needs a second look."""
    skipped = review_state().skipped
    (skipped.discard if signed else skipped.add)(visit_id)
    following = _following(visit_id)
    if following in skipped and following != visit_id:
        skipped.clear()  # Every visit has had its turn, so a new round begins.
    go_to(following)


def go_back() -> None:
    opened = review_state().opened
    if len(opened) > 1:
        opened.pop()
        go_to(opened[-1])
        opened.pop()  # It is added again as it opens.


def take_order() -> ReviewOrder:
    """Return the order by which this run of the page has just moved on, or else a new one."""
    order, review_state().order = review_state().order, None
    return order or ReviewOrder(store(), session().worklist_filter)


def position_text(visit_id: int, place: Place) -> str:
    if place.position is None:
        return f"{place.total:,} to review"
    finished = len(review_state().finished - {visit_id})
    return f"Visit {finished + place.position:,} of {finished + place.total:,}"


def _following(visit_id: int | None) -> int | None:
    state = review_state()
    state.order = ReviewOrder(store(), session().worklist_filter)
    following = state.order.next_visit(visit_id, state.skipped)
    return following.id if following else None


def _remember(opened: OpenVisit) -> None:
    state, visit = review_state(), opened.visit
    signoff_id = visit.signoff.id if visit.signoff else None
    if state.opened[-1:] != [visit.id]:
        state.begin(signoff_id)
        state.opened.append(visit.id)
    elif state.known_signoff != signoff_id:
        state.known_signoff, state.signed_elsewhere = signoff_id, True
    state.drawn = dict(list(state.drawn.items())[1 - VERSIONS_KEPT :]) | {version_of(visit): visit}
