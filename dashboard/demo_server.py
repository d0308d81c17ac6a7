"""The server that `posterior-pole demo` runs. It serves the demo, and none of the clinic's addresses."""

import streamlit as st

from posterior_pole.dashboard.state.preload import DEMO_MODULES, preload
from posterior_pole.dashboard.web.asgi import app_arguments
from posterior_pole.dashboard.web.demo_routes import DEMO_ROUTES

preload(DEMO_MODULES)
app = st.App(**app_arguments("demo_app.py", DEMO_ROUTES, serves_patients=False))
