"""What one browser tab remembers of its review."""

from dataclasses import dataclass, field

import streamlit as st

from posterior_pole.dashboard.components.signoff_form.signoff_form import FormState


@dataclass
class ReviewState:
    opened: list[int] = field(default_factory=list)
    """The ids of the cases opened, the latest last."""
    skipped: set[int] = field(default_factory=set)
    form: FormState = field(default_factory=FormState)
    case_id: int | None = None
    """The open case, to which the fields below belong."""
    known_signoff_id: int | None = None
    """The latest sign-off of which this tab has been told."""
    amending: int | None = None
    """The id of the sign-off that is being amended."""
    signed_elsewhere: bool = False
    error: str = ""
    """Why the last entry was not signed."""

    def begin(self, case_id: int, signoff_id: int | None) -> None:
        """Start afresh on this case, as it stands after this sign-off."""
        self.case_id, self.known_signoff_id = case_id, signoff_id
        self.amending, self.signed_elsewhere, self.error = None, False, ""
        self.form.interrupted_draft = ""


def review_state() -> ReviewState:
    state: ReviewState = st.session_state.setdefault("review", ReviewState())
    return state
