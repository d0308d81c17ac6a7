"""Put a Streamlit script behind the access checks."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp

from posterior_pole.access import allowed_hosts, required_secret
from posterior_pole.dashboard.ui.errors import show_error
from posterior_pole.dashboard.web.credentials import Credentials
from posterior_pole.dashboard.web.late_timers import LateTimerMiddleware
from posterior_pole.dashboard.web.launch import announced
from posterior_pole.dashboard.web.same_origin import SameOriginMiddleware
from posterior_pole.dashboard.web.sample import SampleMiddleware
from posterior_pole.dashboard.web.sign_in import SignInMiddleware
from posterior_pole.logs import redact_logs


def app_arguments(
    script: str,
    routes: Sequence[Route] = (),
    services: Callable[[], AbstractContextManager[object]] = nullcontext,
    serves_patients: bool = True,
) -> dict[str, Any]:
    """Return the arguments of `st.App`, which Streamlit must find called in the very file that it runs.

    The context manager that `services` returns is open for as long as the server runs.
    """

    @cache
    def secret() -> str | None:
        return required_secret(*_address_and_names(), serves_patients=serves_patients)

    def add_access_checks(app: ASGIApp) -> ASGIApp:
        if required := secret():
            app = SignInMiddleware(app, Credentials(required))
        return SameOriginMiddleware(app, allowed_hosts(*_address_and_names()))

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        with services(), announced(secret()):
            yield

    redact_logs()
    sample = [Middleware(SampleMiddleware)] if serves_patients else []
    return {
        "script_path": Path(__file__).parents[1] / script,
        "lifespan": lifespan,
        "routes": routes,
        "middleware": [Middleware(add_access_checks), *sample, Middleware(LateTimerMiddleware)],
        "on_script_error": show_error,
    }


def _address_and_names() -> tuple[str, list[str]]:
    return st.get_option("server.address") or "", st.get_option("server.allowedHosts")
