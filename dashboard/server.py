"""The web server around the dashboard."""

import threading
import warnings
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware
from starlette.types import ASGIApp

from posterior_pole.dashboard.guards import OwnPagesOnly
from posterior_pole.dashboard.routes import ROUTES
from posterior_pole.dashboard.services import running, services
from posterior_pole.errors import StoreError

warnings.filterwarnings("ignore", module="pydicom")  # Its warnings quote tags, such as a patient's name.


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    with running:
        with suppress(StoreError):  # The page says what is wrong.
            services()
        _open_browser()
        yield


def _open_browser() -> None:
    """`streamlit run` opens a browser for a plain script, but not for an `st.App`."""
    host = str(st.get_option("browser.serverAddress"))
    url = f"http://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    print(f"Posterior Pole is at {url} (Ctrl+C stops it)", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _guarded(inner: ASGIApp) -> ASGIApp:
    return OwnPagesOnly(inner, st.get_option("server.allowedHosts"))


app = st.App(
    Path(__file__).with_name("app.py"), lifespan=lifespan, routes=ROUTES, middleware=[Middleware(_guarded)]
)
