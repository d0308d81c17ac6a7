"""Give every page its style, and a plain message for an error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from posterior_pole.dashboard.ui.errors import show_error
from posterior_pole.errors import PosteriorPoleError


@contextmanager
def page_frame() -> Iterator[None]:
    # No page may have a Material icon: as the tab's icon, the browser would fetch it from Google.
    st.set_page_config("Posterior Pole", "👁️", layout="wide", initial_sidebar_state=210)
    st.html(Path(__file__).with_name("style.css"))
    st.html(Path(__file__).with_name("sidebar.css"))
    try:
        yield
    except PosteriorPoleError as error:
        show_error(error)
        st.stop()
