"""Serve the sample clinic under /sample/, and open or remove it."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from posterior_pole.dashboard.state.sample_clinic import (
    HEADER,
    REMOVED,
    in_sample,
    open_sample_clinic,
    remove_sample_clinic,
    request_is_for_sample,
    sample_clinic,
)
from posterior_pole.dashboard.web.previews import forget_previews
from posterior_pole.dashboard.web.routes import UPLOADS
from posterior_pole.errors import PosteriorPoleError

PREFIX = "/sample"
OPEN, REMOVE = "open-sample", "remove-sample"


class SampleMiddleware:
    """Take the prefix off an address, and note that what follows is for the sample clinic."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        if not f"{path}/".startswith(f"{PREFIX}/"):
            await self._app(scope, receive, send)
            return
        path = path.removeprefix(PREFIX)
        if scope["type"] == "http" and (answer := _answer_of_its_own(path)):
            await answer(scope, receive, send)
            return
        scope = {**scope, "path": path, "raw_path": scope["raw_path"].removeprefix(PREFIX.encode())}
        MutableHeaders(scope=scope)[HEADER] = "yes"  # Pages run in threads of Streamlit's own.
        token = request_is_for_sample.set(True)
        try:
            await self._app(scope, receive, send)
        finally:
            request_is_for_sample.reset(token)


def _answer_of_its_own(path: str) -> Response | None:
    if not path:  # Without the slash, the page's relative addresses would lead to the real clinic.
        return RedirectResponse(f".{PREFIX}/")
    if path.startswith(f"/{UPLOADS}"):
        return PlainTextResponse("the sample clinic takes no photographs; upload it to your own", 403)
    if path.startswith("/clinic/") and sample_clinic() is None:
        return PlainTextResponse(REMOVED, 404)
    return None


def open_sample(_: Request) -> Response:
    try:
        open_sample_clinic()
    except (PosteriorPoleError, OSError) as error:
        return PlainTextResponse(f"The sample clinic cannot be made. {error}", 507)
    return RedirectResponse("./" if in_sample() else f".{PREFIX}/", 303)


def remove_sample(_: Request) -> Response:
    remove_sample_clinic()
    forget_previews()
    return RedirectResponse("../" if in_sample() else "./", 303)


SAMPLE_ROUTES = [
    Route(f"/{OPEN}", open_sample, methods=["POST"]),
    Route(f"/{REMOVE}", remove_sample, methods=["POST"]),
]
