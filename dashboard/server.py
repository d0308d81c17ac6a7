"""The web server around the dashboard."""

import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class SameOrigin:
    """Refuse requests from other sites' pages.

    Streamlit would refuse them too, but only after asking the internet for this machine's address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        if "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get("host"):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Requests from other sites are refused.", 403)(scope, receive, send)


@asynccontextmanager
async def open_browser(_: st.App) -> AsyncIterator[None]:
    """`streamlit run` opens a browser for a plain script, but not for an `st.App`."""
    host = str(st.get_option("browser.serverAddress"))
    url = f"http://{f'[{host}]' if ':' in host else host}:{st.get_option('server.port')}"
    print(f"Posterior Pole is at {url} (Ctrl+C stops it)", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    yield


app = st.App(Path(__file__).with_name("app.py"), lifespan=open_browser, middleware=[Middleware(SameOrigin)])
