"""Receive uploads and serve photographs, at addresses beside Streamlit's own."""

import json
from asyncio import Lock, wait_for
from contextlib import nullcontext, suppress
from dataclasses import astuple
from datetime import date
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from posterior_pole.clinic.intake.receive import announce_batch, receive, refuse_early
from posterior_pole.clinic.records.cases import find_picture
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.dashboard.state.preload import begin_imports
from posterior_pole.dashboard.state.services import services, store
from posterior_pole.dashboard.web.previews import PREVIEW_SIDE, THUMBNAIL_SIDE, preview, render
from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.imaging.enhance import View
from posterior_pole.imaging.io.reader import Upload
from posterior_pole.imaging.pixels import LARGE_BYTES, MAX_BYTES

UPLOADS, PHOTOGRAPHS = "clinic/uploads", "clinic/photographs"
EXPECTED = "clinic/expected"
CASES, ENTRIES = "clinic/cases", "clinic/entries"
MAX_FILES, MAX_TABLE_FILES = 10_000, 100_000
MAX_NAME_LENGTH, UPLOAD_TIMEOUT_SECONDS = 1000, 900
_large_file_lock = Lock()  # Only one large file is in memory at a time.
# The browser's disk cache would outlive a deleted patient.
PRIVATE_HEADERS = {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}


async def upload(request: Request) -> Response:
    """Add one file to the clinic's cases or, if the address holds a table's token, to that label table."""
    token, headers = request.path_params.get("token"), request.headers
    try:
        name, batch = unquote(headers["x-name"]), headers["x-batch"]
        size, total = int(headers["x-size"]), int(headers["x-total"])
        day = date.fromisoformat(headers["x-day"]) if "x-day" in headers else None
    except KeyError, ValueError:
        return PlainTextResponse("its name, size or batch is missing", 400)
    if len(name + batch) > MAX_NAME_LENGTH:
        return PlainTextResponse("its name is too long; shorten it", 400)
    if total > (most := most_files(bool(token))):
        return PlainTextResponse(too_many_files(most), 413)
    try:
        if not token and await run_in_threadpool(_refused_unread, name, size, batch, total):
            return Response(status_code=204)
        if size > MAX_BYTES or headers.get("content-length") != str(size):
            return PlainTextResponse("it is too large, or changed while it was sent", 400)
        async with _large_file_lock if size > LARGE_BYTES else nullcontext():
            content = await wait_for(request.body(), UPLOAD_TIMEOUT_SECONDS)
            await run_in_threadpool(_save, Upload(name, content), batch, token, day)
    except ClientDisconnect, TimeoutError:
        return PlainTextResponse("it was cut short", 400)
    except PosteriorPoleError as error:
        return PlainTextResponse(str(error), 507)
    return Response(status_code=204)


def expected(_: Request) -> Response:
    """Have the model loaded, since a browser has drawn the Upload page or somebody is using it."""
    begin_imports()
    with suppress(PosteriorPoleError):  # The upload itself says what is wrong.
        services().background.expect_work()
    return Response(status_code=204)


def most_files(for_a_table: bool) -> int:
    return MAX_TABLE_FILES if for_a_table else MAX_FILES


def too_many_files(most: int) -> str:
    return f"One upload takes at most {most:,} files, so none was stored. Send them in parts."


def _refused_unread(name: str, size: int, batch: str, total: int) -> bool:
    """Return whether the file's name or size has it refused, and logged as such, before it is read."""
    announce_batch(store(), batch, total)
    return refuse_early(store(), name, size, batch) is not None


def _save(file: Upload, batch: str, token: str | None, day: date | None) -> None:
    if token:
        with store().user_errors():
            uploaded_table(store(), token).add(file.name, file.content)
    else:
        receive(store(), file, batch, day)


def photograph_url(digest: str) -> str:
    """Return the address of a stored photograph, to which the name of a view is added."""
    return f"{PHOTOGRAPHS}/{digest}"


def photograph(request: Request) -> Response:
    """Send a view of a photograph: shrunken for the screen, or `?full` or `?small`."""
    with suppress(ValueError, UnreadableFileError):
        view = View(request.path_params["view"])
        if file := find_picture(store(), request.path_params["digest"]):
            side = THUMBNAIL_SIDE if "small" in request.query_params else PREVIEW_SIDE
            picture = (
                render(file, view, None) if "full" in request.query_params else preview(file, view, side)
            )
            headers = PRIVATE_HEADERS | {"X-Retina": json.dumps(astuple(picture.retina))}
            return Response(picture.jpeg, headers=headers, media_type="image/jpeg")
    return PlainTextResponse("The stored photograph cannot be shown. Upload it again.", 404)


FILE_ROUTES = [
    Route(f"/{EXPECTED}", expected, methods=["POST"]),
    Route(f"/{UPLOADS}", upload, methods=["POST"]),
    Route(f"/{UPLOADS}/{{token}}", upload, methods=["POST"]),
    Route(f"/{PHOTOGRAPHS}/{{digest}}/{{view}}", photograph),
]
