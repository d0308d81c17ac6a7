"""What `posterior-pole dashboard` has Streamlit run."""

import streamlit as st

from posterior_pole.dashboard.state.services import running
from posterior_pole.dashboard.web.asgi import guarded
from posterior_pole.dashboard.web.routes import ROUTES

app = st.App(**guarded("app.py", ROUTES, running))
