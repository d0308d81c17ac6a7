"""What surrounds every page: its style, and plain words for an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from posterior_pole.dashboard.ui.errors import show_error
from posterior_pole.dashboard.web.asgi import require_guards
from posterior_pole.errors import PosteriorPoleError


@contextmanager
def window() -> Iterator[None]:
    # No page may have a Material icon: as the tab's icon, the browser would fetch it from Google.
    st.set_page_config("Posterior Pole", "👁️", layout="wide", initial_sidebar_state=210)
    st.html(Path(__file__).with_name("style.css"))
    try:
        require_guards()
        yield
    except PosteriorPoleError as error:
        show_error(error)
        st.stop()
