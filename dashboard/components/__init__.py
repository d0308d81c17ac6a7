"""Custom components, for what Streamlit has no element for.

Each has a folder that holds its Python, HTML, CSS and JavaScript under one name.
"""

from functools import cache
from importlib.resources import files

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer


def component(name: str) -> ComponentRenderer:
    """Register the component in the folder `name`, and return the function that draws it."""
    return st.components.v2.component(
        name,
        html=_read(f"{name}/{name}.html"),
        css=_read("controls.css", f"{name}/{name}.css"),
        js=_read(f"{name}/{name}.js"),
    )


@cache
def _read(*names: str) -> str | None:
    """Return the joined text of those of the files that exist."""
    parts = [files(__package__) / name for name in names]
    return "".join(part.read_text("utf-8") for part in parts if part.is_file()) or None
