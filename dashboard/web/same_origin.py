"""Refuse requests that other sites' pages make, and add security headers to every response."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

SECURITY_HEADERS = {
    # The browser itself then fetches nothing from elsewhere, and shows no page within another site's.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SameOriginMiddleware:
    """Refuse cross-origin requests and, if `hosts` lists any, requests for another host name.

    Streamlit's own check covers only its websocket, and asks the internet for this machine's address.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SECURITY_HEADERS)
                if scope["path"].startswith("/media/"):  # A cached report would outlive a deleted patient.
                    headers["Cache-Control"] = "no-store"
            await send(message)

        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("Requests from other sites are refused.", 403)(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        try:
            known_host = not self._hosts or urlsplit(f"//{host}").hostname in self._hosts
            return known_host and urlsplit(headers.get("origin", f"//{host}")).netloc == host
        except ValueError:
            return False
