"""Draw a table as one element. In Streamlit's columns and buttons, fifty rows would be hundreds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import streamlit as st

from posterior_pole.dashboard.components import component


@dataclass(frozen=True)
class Part:
    """One line of a cell. Its text is never read as markup."""

    text: str
    look: Literal["plain", "strong", "small", "badge", "button"] = "plain"
    colour: str = ""
    """One of the theme's colours, such as "red"."""
    icon: str = ""
    """The name of a Material icon."""
    click: tuple[str, int] | None = None
    """What a click returns. It names a record and not a row, since the rows may have moved meanwhile."""


@dataclass(frozen=True)
class Row:
    cells: Sequence[Sequence[Part]]
    click: tuple[str, int] | None = None
    """What a click anywhere else in the row returns."""


def listing(key: str, widths: Mapping[str, int], rows: Sequence[Row]) -> tuple[str, int] | None:
    """Draw the table, given each heading with its share of the width, and return what was just clicked."""
    data = {"columns": list(widths.items()), "rows": [asdict(row) for row in rows]}
    with st.container(key=f"listing-{key}"):
        clicked = component("listing")(key=key, data=data, on_clicked_change=lambda: None).get("clicked")
    return (clicked[0], clicked[1]) if clicked else None
