"""Draw the reading station, and pass on what the reviewer does in it."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from posterior_pole.dashboard.components import component
from posterior_pole.dashboard.components.signoff_form.signoff_form import FORM_PARTS
from posterior_pole.dashboard.components.viewer.viewer import VIEWER_PARTS

KEYBOARD_PARTS = ("shortcuts/shortcuts", "shortcuts/turns")
PARTS = (*VIEWER_PARTS, "histograms/rows", *FORM_PARTS, *KEYBOARD_PARTS, "station/unsaved_details")
KEY = "station"


def station(data: Mapping[str, Any], on_action: Callable[[dict[str, Any]], None]) -> None:
    """An action has a `name`, the `visit` on which it was taken, and details of its own."""

    def receive() -> None:
        if action := st.session_state[KEY].action:
            on_action(action)

    component("station", *PARTS)(key=KEY, data=data, height="stretch", on_action_change=receive)
