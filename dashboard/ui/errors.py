"""Say what went wrong, and never with a traceback."""

from collections.abc import Callable

import streamlit as st

from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import EntryError, PosteriorPoleError


def show_error(error: Exception) -> bool:
    if isinstance(error, PosteriorPoleError):
        st.error(literal(str(error)), icon=":material/error:")
    else:
        st.error("Something went wrong on this page. What was signed is safe; reload to go on.")
    return True


def attempt(change: Callable[[], object]) -> None:
    """Redraw the page once it is made."""
    try:
        change()
    except EntryError as error:
        show_error(error)
    else:
        st.rerun()
