"""The guarded web server around a Streamlit script."""

import os
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp

from posterior_pole.access import VARIABLE, Access, is_loopback
from posterior_pole.dashboard.ui.errors import show_error
from posterior_pole.dashboard.web.middleware import TOKEN, OwnPagesOnly, SecretOnly
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.logs import redact_logs

_guarding = threading.Event()


def guarded(
    script: str,
    routes: Sequence[Route] = (),
    meanwhile: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> dict[str, Any]:
    """The arguments of `st.App`, which Streamlit must find called in the file that it runs."""

    @asynccontextmanager
    async def lifespan(_: st.App) -> AsyncIterator[None]:
        with meanwhile():
            _announce()
            yield

    redact_logs()
    return {
        "script_path": Path(__file__).parents[1] / script,
        "lifespan": lifespan,
        "routes": routes,
        "middleware": [Middleware(_behind_guards)],
        "on_script_error": show_error,
    }


def require_guards() -> None:
    """`streamlit run` on the pages' script itself has none, so it is for this computer alone."""
    address = st.get_option("server.address")
    if not (_guarding.is_set() or address is None or is_loopback(address)):
        raise PosteriorPoleError("It cannot ask for its secret; start it with: posterior-pole --host ADDRESS")


@cache
def _access() -> Access:
    return Access.to(st.get_option("server.address") or "", st.get_option("server.allowedHosts"))


def _behind_guards(app: ASGIApp) -> ASGIApp:
    _guarding.set()
    access = _access()
    return OwnPagesOnly(SecretOnly(app, access.secret) if access.secret else app, access.hosts)


def _announce() -> None:
    """`streamlit run` opens a browser for a plain script, but not for an `st.App`."""
    host, secret = str(st.get_option("browser.serverAddress")), _access().secret
    url = f"http://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    if secret and not os.environ.get(VARIABLE):  # One that the user chose stays out of the log.
        url += f"/?{urlencode({TOKEN: secret})}"
    print(f"Posterior Pole is at {url} (Ctrl+C stops it)", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
