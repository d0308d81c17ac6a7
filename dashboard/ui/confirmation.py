"""Confirm a change to the records in a dialog, under the reviewer's name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import streamlit as st

from posterior_pole.dashboard.ui.errors import show_error
from posterior_pole.dashboard.ui.reviewer import ask_reviewer
from posterior_pole.errors import EntryError


@dataclass(frozen=True)
class Confirmation:
    question: str
    explain: Callable[[], object]
    """It draws what the reviewer should know before they answer."""
    button: str
    change: Callable[[str], object]
    """It makes the change, given the reviewer's name."""
    wide: bool = False


def ask(key: str, confirmation: Confirmation) -> None:
    """Ask for a confirmation. It is kept in the session, so that a redraw of the page does not close it."""
    _queue(key)[:] = [confirmation]


def ask_next(key: str, confirmation: Confirmation) -> None:
    """Ask for a confirmation after those that are already waiting under this key."""
    _queue(key).append(confirmation)


def show_pending(key: str) -> None:
    """Open the first confirmation that is queued under this key, if there is one."""
    if queue := _queue(key):
        width: Literal["small", "medium"] = "medium" if queue[0].wide else "small"
        st.dialog(queue[0].question, width=width, on_dismiss=queue.clear)(_dialog)(queue, queue[0])


def _queue(key: str) -> list[Confirmation]:
    queue: list[Confirmation] = st.session_state.setdefault(f"confirmations-{key}", [])
    return queue


def _dialog(queue: list[Confirmation], confirmation: Confirmation) -> None:
    confirmation.explain()
    reviewer = ask_reviewer("confirmation")
    with st.container(horizontal=True):
        # Each confirmation has its own button, so that a double click cannot accept the next one unseen.
        confirmed = st.button(confirmation.button, f"confirm-{id(confirmation)}", type="primary")
        cancelled = st.button("Cancel", f"cancel-{id(confirmation)}")
    if confirmed:
        try:
            confirmation.change(reviewer)
        except EntryError as error:
            show_error(error)
            return
    if confirmed or cancelled:
        del queue[:1]
        st.rerun()
