"""What `posterior-pole demo` has Streamlit run: the demo's page, and no address of the clinic's."""

import streamlit as st

from posterior_pole.dashboard.loading import begin_imports
from posterior_pole.dashboard.serving import guarded

begin_imports(["dashboard.stage", "inference.gradcam"])
app = st.App(**guarded("demo_app.py"))
