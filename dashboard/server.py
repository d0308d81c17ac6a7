"""The server that `posterior-pole dashboard` runs."""

import streamlit as st

from posterior_pole.dashboard.state.services import run_services
from posterior_pole.dashboard.web.asgi import app_arguments
from posterior_pole.dashboard.web.review_routes import REVIEW_ROUTES
from posterior_pole.dashboard.web.routes import FILE_ROUTES
from posterior_pole.dashboard.web.shell import SHELL_ROUTES

app = st.App(**app_arguments("app.py", [*SHELL_ROUTES, *FILE_ROUTES, *REVIEW_ROUTES], run_services))
