"""Ask for the name under which a change is recorded."""

import streamlit as st

from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.dashboard.state.session import session


def ask_reviewer(key: str) -> str:
    """Return this tab's reviewer. Until there is one, draw a box for their name and return what it holds."""
    if not session().reviewer:
        typed = st.text_input(
            "Your name",
            max_chars=LONGEST_NAME,
            key=f"reviewer-{key}",
            placeholder="It is recorded with the change",
            autocomplete="off",
        )
        session().reviewer = " ".join(typed.split())
    return session().reviewer
