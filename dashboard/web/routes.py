"""The addresses beside Streamlit's own, at which files go in and photographs come out."""

from asyncio import Lock, wait_for
from contextlib import nullcontext, suppress
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from posterior_pole.clinic.intake.receive import expect, receive, refuse_early
from posterior_pole.clinic.records.cases import find_picture
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.web.previews import preview, render
from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.imaging.enhance import View
from posterior_pole.imaging.io.reader import Upload
from posterior_pole.imaging.pixels import LARGE_BYTES, MAX_BYTES

UPLOADS, PHOTOGRAPHS = "clinic/uploads", "clinic/photographs"
MAX_FILES, MAX_TABLE_FILES = 10_000, 100_000
LONGEST_PATH, PATIENCE_SECONDS = 1000, 900
_one_large_file = Lock()  # In memory at a time.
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
    if len(name + batch) > LONGEST_PATH:
        return PlainTextResponse("its name is too long; shorten it", 400)
    if total > (most := most_files(bool(token))):
        return PlainTextResponse(too_many_files(most), 413)
    try:
        if not token and await run_in_threadpool(_turned_away, name, size, batch, total):
            return Response(status_code=204)
        if size > MAX_BYTES or headers.get("content-length") != str(size):
            return PlainTextResponse("it is too large, or changed while it was sent", 400)
        async with _one_large_file if size > LARGE_BYTES else nullcontext():
            content = await wait_for(request.body(), PATIENCE_SECONDS)
            await run_in_threadpool(_keep, Upload(name, content), batch, token)
    except (ClientDisconnect, TimeoutError):
        return PlainTextResponse("it was cut short", 400)
    except PosteriorPoleError as error:
        return PlainTextResponse(str(error), 507)
    return Response(status_code=204)


def most_files(for_a_table: bool) -> int:
    return MAX_TABLE_FILES if for_a_table else MAX_FILES


def too_many_files(most: int) -> str:
    return f"One upload takes at most {most:,} files, so none was stored. Send them in parts."


def _turned_away(name: str, size: int, batch: str, total: int) -> bool:
    expect(store(), batch, total)
    return refuse_early(store(), name, size, batch) is not None


def _keep(sent: Upload, batch: str, token: str | None) -> None:
    if token:
        with store().user_errors():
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
    *(Route(f"/{view.stem}", page) for view in Path(__file__).parents[1].glob("views/[a-z]*.py")),
    Route(f"/{UPLOADS}", upload, methods=["POST"]),
    Route(f"/{UPLOADS}/{{token}}", upload, methods=["POST"]),
    Route(f"/{PHOTOGRAPHS}/{{digest}}/{{view}}", photograph),
]
