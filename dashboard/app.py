"""The dashboard's frame: its pages, and what stands on all of them."""

from pathlib import Path

import streamlit as st

# No page may have a Material icon: as the tab's icon, the browser would fetch it from Google.
st.set_page_config("Posterior Pole", "👁️", layout="wide", initial_sidebar_state=330)
st.html(Path(__file__).with_name("style.css"))
st.navigation([st.Page("views/grade.py", title="Grade", default=True)]).run()
