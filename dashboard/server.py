"""What `posterior-pole dashboard` has Streamlit run."""

import streamlit as st

from posterior_pole.dashboard.routes import ROUTES
from posterior_pole.dashboard.services import running
from posterior_pole.dashboard.serving import guarded

app = st.App(**guarded("app.py", ROUTES, running))
