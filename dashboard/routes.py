"""The addresses beside Streamlit's own, at which files go in and photographs come out."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from posterior_pole.clinic.cases import find_picture
from posterior_pole.clinic.intake import expect, receive, turn_away
from posterior_pole.clinic.tables import uploaded_table
from posterior_pole.dashboard.pictures import preview, render
from posterior_pole.dashboard.services import store
from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.imaging.pixels import MAX_BYTES
from posterior_pole.imaging.reading import Upload
from posterior_pole.imaging.views import View

UPLOADS, PHOTOGRAPHS = "clinic/uploads", "clinic/photographs"
# The browser's disk cache would outlive a deleted patient.
PRIVATE = {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}


async def upload(request: Request) -> Response:
    """To the clinic's cases or, with its token, to a label table."""
    token, headers = request.path_params.get("token"), request.headers
    try:
        name, batch = unquote(headers["x-name"]), headers["x-batch"]
        size, total = int(headers["x-size"]), int(headers["x-total"])
    except (KeyError, ValueError):
        return PlainTextResponse("its name, size or batch is missing", 400)
    try:
        if not token and await run_in_threadpool(_turned_away, name, size, batch, total):
            return Response(status_code=204)
        if size > MAX_BYTES or headers.get("content-length") != str(size):
            return PlainTextResponse("it is too large, or changed while it was sent", 400)
        await run_in_threadpool(_keep, Upload(name, await request.body()), batch, token)
    except ClientDisconnect:
        return PlainTextResponse("it was cut short", 400)
    except PosteriorPoleError as error:
        return PlainTextResponse(str(error), 507)
    return Response(status_code=204)


def _turned_away(name: str, size: int, batch: str, total: int) -> bool:
    expect(store(), batch, total)
    return turn_away(store(), name, size, batch) is not None


def _keep(sent: Upload, batch: str, token: str | None) -> None:
    if token:
        with store().plain_errors():
            uploaded_table(store(), token).add(sent.name, sent.content)
    else:
        receive(store(), sent, batch)


def photograph(request: Request) -> Response:
    with suppress(ValueError, UnreadableFileError):
        view = View(request.path_params["view"])
        if file := find_picture(store(), request.path_params["digest"]):
            picture = render(file, view, None) if "full" in request.query_params else preview(file, view)
            return Response(picture.jpeg, headers=PRIVATE, media_type="image/jpeg")
    return Response(status_code=404)


def page(_: Request) -> Response:
    """Streamlit's own shell, told where its server is. Otherwise a reload looks under the page first."""
    shell = (files("streamlit") / "static" / "index.html").read_text("utf-8")
    base = '<script>window.__streamlit = { BACKEND_BASE_URL: new URL(".", location).href }</script>'
    return HTMLResponse(shell.replace("</head>", f"{base}</head>"), headers={"Cache-Control": "no-cache"})


ROUTES = [
    *(Route(f"/{view.stem}", page) for view in Path(__file__).with_name("views").glob("[a-z]*.py")),
    Route(f"/{UPLOADS}", upload, methods=["POST"]),
    Route(f"/{UPLOADS}/{{token}}", upload, methods=["POST"]),
    Route(f"/{PHOTOGRAPHS}/{{digest}}/{{view}}", photograph),
]
