"""The server that `posterior-pole dashboard` runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from posterior_pole.dashboard.state.services import run_services
from posterior_pole.dashboard.web.asgi import app_arguments
from posterior_pole.dashboard.web.demo_routes import DEMO_ROUTES
from posterior_pole.dashboard.web.review_routes import REVIEW_ROUTES
from posterior_pole.dashboard.web.routes import FILE_ROUTES
from posterior_pole.dashboard.web.sample import SAMPLE_ROUTES
from posterior_pole.dashboard.web.shell import SHELL_ROUTES
from posterior_pole.jobs.memory import releasing_free_memory


@contextmanager
def _serving() -> Iterator[None]:
    with run_services(), releasing_free_memory():
        yield


routes = [*SHELL_ROUTES, *FILE_ROUTES, *REVIEW_ROUTES, *SAMPLE_ROUTES, *DEMO_ROUTES]
app = st.App(**app_arguments("app.py", routes, _serving))
