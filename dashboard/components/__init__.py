"""What Streamlit has no element for. Each is an HTML, a CSS and a JavaScript file of one name."""

from functools import cache
from importlib.resources import files

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer


@cache
def component(name: str) -> ComponentRenderer:
    def text(*names: str) -> str | None:
        parts = [files(__package__) / one for one in names]
        return "".join(part.read_text("utf-8") for part in parts if part.is_file()) or None

    css = text("controls.css", f"{name}/{name}.css")
    return st.components.v2.component(
        name, html=text(f"{name}/{name}.html"), css=css, js=text(f"{name}/{name}.js")
    )
