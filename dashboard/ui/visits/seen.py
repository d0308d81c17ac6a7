"""Mark a referral as seen by a specialist, or take the mark back."""

from collections.abc import Iterable
from functools import partial

import streamlit as st

from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.follow_up import mark_seen
from posterior_pole.dashboard.components.listing.listing import Part
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.confirmation import Confirmation, ask, show_pending
from posterior_pole.dashboard.ui.patient_details import title
from posterior_pole.errors import EntryError

KEY, MARK, UNDO = "seen", "mark-seen", "undo-seen"


def mark_button(visit: Visit) -> Part:
    return Part("Mark seen", "button", click=(MARK, visit.id))


def undo_button(visit: Visit) -> Part:
    return Part("Undo", "button", icon="undo", click=(UNDO, visit.id))


def ask_if_clicked(clicked: tuple[str, int] | None, visits: Iterable[Visit]) -> None:
    for visit in visits if clicked else ():
        if clicked == (MARK, visit.id):
            ask(KEY, _marking(visit))
        elif clicked == (UNDO, visit.id):
            ask(KEY, _undoing(visit))


def show_confirmation() -> None:
    show_pending(KEY)


def _marking(visit: Visit) -> Confirmation:
    today, key = max(store().today(), visit.taken), f"seen-on-{visit.id}"

    def explain() -> None:
        st.markdown(f"{title(visit.patient)} was referred after the visit of {visit.taken}.")
        st.date_input("Seen by a specialist on", today, visit.taken, today, format="YYYY-MM-DD", key=key)

    def mark(reviewer: str) -> None:
        if not (day := st.session_state[key]):
            raise EntryError("Give the day on which the patient was seen.")
        mark_seen(store(), visit, day, reviewer)

    return Confirmation("Has this patient been seen?", explain, "Mark as seen", mark)


def _undoing(visit: Visit) -> Confirmation:
    text = f"The referral of {title(visit.patient)} after the visit of {visit.taken} returns to the Due page."
    undo = partial(mark_seen, store(), visit, None)
    return Confirmation("Take the mark back?", partial(st.markdown, text), "Mark as not seen", undo)
