"""The demo on its own."""

import streamlit as st

from posterior_pole.dashboard.window import window

with window():
    st.navigation([st.Page("views/demo.py", title="Demo")], position="hidden").run()
