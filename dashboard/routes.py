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
from posterior_pole.clinic.intake import receive, turn_away
from posterior_pole.dashboard.pictures import preview, render
from posterior_pole.dashboard.services import store
from posterior_pole.errors import StoreError, UnreadableFileError
from posterior_pole.imaging.reading import Upload
from posterior_pole.imaging.views import View

UPLOADS, PHOTOGRAPHS = "clinic/uploads", "clinic/photographs"
# The browser's disk cache would outlive a deleted patient.
PRIVATE = {"Cache-Control": "no-store", "Cross-Origin-Resource-Policy": "same-origin"}
CUT_SHORT = "it changed or was cut short while it was sent"


async def upload(request: Request) -> Response:
    try:
        name, batch = unquote(request.headers["x-name"]), request.headers["x-batch"]
        size = int(request.headers["x-size"])
    except (KeyError, ValueError):
        return PlainTextResponse("its name, size or batch is missing", 400)
    try:
        if not await run_in_threadpool(lambda: turn_away(store(), name, size, batch)):
            if request.headers.get("content-length") != str(size):
                return PlainTextResponse(CUT_SHORT, 400)
            sent = Upload(name, await request.body())
            await run_in_threadpool(lambda: receive(store(), sent, batch))
    except ClientDisconnect:
        return PlainTextResponse(CUT_SHORT, 400)
    except StoreError as error:
        return PlainTextResponse(str(error), 507)
    return Response(status_code=204)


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
    Route(f"/{PHOTOGRAPHS}/{{digest}}/{{view}}", photograph),
]
