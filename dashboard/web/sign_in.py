"""Let in only the browsers that have given the secret. This covers pages, websocket, uploads and media."""

from importlib.resources import files
from string import Template
from urllib.parse import parse_qs, quote

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from posterior_pole.dashboard.web.credentials import COOKIE_SECONDS, Credentials

HEALTH_CHECK, TOKEN = "/_stcore/health", "token"
MAX_FORM_BYTES = 4096


class SignInMiddleware:
    """Exchange the secret, given in an address or a form, for a cookie. Only the health check is open."""

    def __init__(self, app: ASGIApp, credentials: Credentials) -> None:
        self._app, self._credentials = app, credentials

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == HEALTH_CHECK:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._serve_websocket(scope, receive, send)
        else:
            request = Request(scope, receive)
            if self._is_signed_in(request) and TOKEN not in request.query_params:
                await self._app(scope, receive, send)
            else:
                response = await self._sign_in(request)
                await response(scope, receive, send)

    def _is_signed_in(self, connection: HTTPConnection) -> bool:
        return self._credentials.accepts_cookie(connection.cookies.get(self._credentials.cookie_name, ""))

    async def _serve_websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Check the cookie at every message, or a tab that is left open would never be signed out."""
        connection, close = HTTPConnection(scope), WebSocketClose(WS_1008_POLICY_VIOLATION)

        async def receive_while_signed_in() -> Message:
            message = await receive()
            if message["type"] != "websocket.receive" or self._is_signed_in(connection):
                return message
            await close(scope, receive, send)
            return {"type": "websocket.disconnect", "code": close.code}

        if self._is_signed_in(connection):
            await self._app(scope, receive_while_signed_in, send)
        else:
            await close(scope, receive, send)

    async def _sign_in(self, request: Request) -> Response:
        token = await _given_token(request)
        if self._credentials.accepts_token(token):
            response = _redirect_without_token(request)
            response.set_cookie(
                self._credentials.cookie_name,
                self._credentials.new_cookie(),
                max_age=COOKIE_SECONDS,
                secure=request.headers.get("x-forwarded-proto", request.url.scheme) == "https",
                httponly=True,
                samesite="lax",
            )
            return response
        if self._is_signed_in(request):  # An old launch token, as in a restored tab, does no harm.
            return _redirect_without_token(request)
        form = Template((files(__package__) / "sign_in.html").read_text("utf-8"))
        return HTMLResponse(form.substitute(error="That is not the secret." if token else ""), 403)


async def _given_token(request: Request) -> str:
    """Return what was typed in the form or, without a form, what the address holds."""
    size = int(request.headers.get("content-length", MAX_FORM_BYTES))
    if request.method == "POST" and size < MAX_FORM_BYTES:
        form = parse_qs((await request.body()).decode(errors="replace"))
        return form.get(TOKEN, [""])[0].strip()
    return request.query_params.get(TOKEN, "")


def _redirect_without_token(request: Request) -> Response:
    """Send the browser to the same page, so that the secret does not stay in its address bar."""
    path = "/" + quote(request.scope["path"].strip("/\\"))  # A second slash would name another site.
    query = request.url.remove_query_params(TOKEN).query
    return RedirectResponse(f"{path}?{query}" if query else path, 303)
