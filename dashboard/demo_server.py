"""What `posterior-pole demo` has Streamlit run: the demo's page, and no address of the clinic's."""

import streamlit as st

from posterior_pole.dashboard.state.preload import begin_imports
from posterior_pole.dashboard.web.asgi import guarded

begin_imports(["dashboard.screens.demo.stage", "inference.saliency.gradcam"])
app = st.App(**guarded("demo_app.py"))
