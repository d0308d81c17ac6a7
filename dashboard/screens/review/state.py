"""What one browser tab remembers of its review."""

from dataclasses import dataclass, field

import streamlit as st

from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.next_visit import ReviewOrder
from posterior_pole.dashboard.components.signoff_form.signoff_form import Reply


@dataclass
class ReviewState:
    opened: list[int] = field(default_factory=list)
    """The ids of the visits opened, the latest last."""
    address: int | None = None
    """The case at which the tab is, or to which it is on its way."""
    skipped: set[int] = field(default_factory=set)
    order: ReviewOrder | None = None
    """This is kept from choosing a visit until drawing it, because a long list is slow to read twice."""
    finished: set[int] = field(default_factory=set)
    """The visits signed in this tab. They have left the list, and still count towards the position in it."""
    drawn: dict[str, Visit] = field(default_factory=dict)
    """The last few versions of the open visit, because an entry is signed against the one that was seen."""
    reply: Reply = field(default_factory=Reply)
    known_signoff: int | None = None
    """The open visit's latest sign-off of which this tab has been told."""
    signed_elsewhere: bool = False
    details: int | None = None
    """The case whose details are open."""
    wants_patient: bool = False

    def begin(self, signoff_id: int | None) -> None:
        """Start afresh on a visit, as it stands after this sign-off."""
        self.known_signoff, self.signed_elsewhere, self.details = signoff_id, False, None
        self.reply.error, self.reply.needs_note = "", False
        self.drawn.clear()


def review_state() -> ReviewState:
    state: ReviewState = st.session_state.setdefault("review", ReviewState())
    return state
