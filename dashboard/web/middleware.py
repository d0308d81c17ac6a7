"""Who may talk to the server. These stand before every address: pages, websocket, uploads and media."""

import hashlib
import hmac
from collections.abc import Collection
from importlib.resources import files
from string import Template
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEALTH, TOKEN = "/_stcore/health", "token"
LONGEST_FORM = 4096
HEADERS = {
    # The browser itself then fetches nothing from elsewhere, and shows no page within another site's.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class OwnPagesOnly:
    """Refuse requests from other sites' pages, and under any name but `hosts`, if there are some.

    Streamlit guards only its websocket, and asks the internet for this machine's address as it does.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A report that the browser kept would outlive a deleted patient.
                private = {"Cache-Control": "no-store"} if scope["path"].startswith("/media/") else {}
                MutableHeaders(scope=message).update(HEADERS | private)
            await send(message)

        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self._app(scope, receive, with_headers)
        else:
            await _refuse(
                PlainTextResponse("Requests from other sites are refused.", 403), scope, receive, send
            )

    def _allows(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        try:
            named = not self._hosts or urlsplit(f"//{host}").hostname in self._hosts
            return named and urlsplit(headers.get("origin", f"//{host}")).netloc == host
        except ValueError:
            return False


class SecretOnly:
    """The secret, given once in an address or a form, earns a cookie. Only the health check needs neither."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self._secret = app, secret
        self._pass = hmac.new(secret.encode(), b"cookie", hashlib.sha256).hexdigest()
        # Browsers share cookies between ports, and another dashboard has another secret.
        self._cookie = f"posterior-pole-{hashlib.sha256(self._pass.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == HEALTH or self._admits(HTTPConnection(scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await _refuse(Response(), scope, receive, send)
        else:
            await (await self._ask(Request(scope, receive)))(scope, receive, send)

    def _admits(self, connection: HTTPConnection) -> bool:
        """An address that holds the secret is answered by one without, so that it is not left on show."""
        return TOKEN not in connection.query_params and _same(
            connection.cookies.get(self._cookie, ""), self._pass
        )

    async def _ask(self, request: Request) -> Response:
        given = request.query_params.get(TOKEN, "")
        if (
            request.method == "POST"
            and int(request.headers.get("content-length", LONGEST_FORM)) < LONGEST_FORM
        ):
            given = parse_qs((await request.body()).decode(errors="replace")).get(TOKEN, [""])[0].strip()
        if not _same(given, self._secret):
            form = Template((files(__package__) / "secret.html").read_text("utf-8"))
            return HTMLResponse(form.substitute(trouble="That is not the secret." * bool(given)), 403)
        query = request.url.remove_query_params(TOKEN).query
        # A single slash, or the rest of the path could name another site.
        answer = RedirectResponse("/" + request.scope["path"].strip("/\\") + f"?{query}" * bool(query), 303)
        secure = request.headers.get("x-forwarded-proto", request.url.scheme) == "https"
        answer.set_cookie(self._cookie, self._pass, secure=secure, httponly=True, samesite="lax")
        return answer


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


async def _refuse(answer: Response, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    else:
        await answer(scope, receive, send)
