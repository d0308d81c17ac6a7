"""Serve the HTML page in which Streamlit starts, with our own script added."""

from importlib.resources import files
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route


def shell(_: Request) -> Response:
    page = (files("streamlit") / "static" / "index.html").read_text("utf-8")
    script = (files(__package__) / "shell.js").read_text("utf-8")
    # "no-store" also asks the browser to keep no copy of a page with patients on it for its Back button.
    return HTMLResponse(
        page.replace("</head>", f"<script>{script}</script></head>"), headers={"Cache-Control": "no-store"}
    )


SHELL_ROUTES = [
    Route("/", shell),
    *(Route(f"/{view.stem}", shell) for view in Path(__file__).parents[1].glob("views/[a-z]*.py")),
]
