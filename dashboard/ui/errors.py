"""Show an error in plain words, never as a traceback."""

from collections.abc import Callable

import streamlit as st

from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import EntryError, PosteriorPoleError


def show_error(error: Exception) -> bool:
    """Show the error, and return True, which tells Streamlit not to show it too."""
    if isinstance(error, PosteriorPoleError):
        st.error(literal(str(error)), icon=":material/error:")
    else:
        st.error("Something went wrong on this page. Your sign-offs are safe. Reload the page to continue.")
    return True


def attempt(change: Callable[[], object]) -> None:
    """Make a change and redraw the page, or show why the change was refused."""
    try:
        change()
    except EntryError as error:
        show_error(error)
    else:
        st.rerun()
