"""Show the Demo page on its own."""

import streamlit as st

from posterior_pole.dashboard.ui.layout import page_frame

with page_frame():
    st.navigation([st.Page("views/demo.py", title="Demo")], position="hidden").run()
