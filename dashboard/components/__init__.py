"""Custom components, for what Streamlit has no element for.

Each has a folder that holds its Python, HTML, CSS and JavaScript under one name. Streamlit takes one script
for a component, so the parts that it is built from are joined to it, and need no import.
"""

from functools import cache
from importlib.resources import files

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer


def component(name: str, *parts: str) -> ComponentRenderer:
    """Register the component in the folder `name`, and return the function that draws it.

    A part is a path without its extension, such as "histograms/rows", and may have all three kinds of file.
    """
    stems = ("controls", *parts, f"{name}/{name}")
    return st.components.v2.component(
        name, html=_read(stems, "html"), css=_read(stems, "css"), js=_read(stems, "js")
    )


@cache
def _read(stems: tuple[str, ...], extension: str) -> str | None:
    """Return the joined text of those of the files that exist."""
    parts = [files(__package__) / f"{stem}.{extension}" for stem in stems]
    return "".join(part.read_text("utf-8") for part in parts if part.is_file()) or None
