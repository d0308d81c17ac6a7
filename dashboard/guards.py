"""Who may talk to the server."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class OwnPagesOnly:
    """Refuse requests from other sites' pages, and under any name but `hosts`, if there are some.

    Streamlit guards only its websocket, and asks the internet for this machine's address as it does.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Requests from other sites are refused.", 403)(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        try:
            named = not self._hosts or urlsplit(f"//{host}").hostname in self._hosts
            return named and urlsplit(headers.get("origin", f"//{host}")).netloc == host
        except ValueError:
            return False
