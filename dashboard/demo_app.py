"""The demo on its own."""

import streamlit as st

from posterior_pole.dashboard.ui.layout import window

with window():
    st.navigation([st.Page("views/demo.py", title="Demo")], position="hidden").run()
