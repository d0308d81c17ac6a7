"""The Review page's only keyboard listener.

No button on that page may use Streamlit's own `shortcut`, or one key press could do two things.
"""

from collections.abc import Mapping

import streamlit as st

from posterior_pole.dashboard.components import component


def listen_for_shortcuts(buttons: Mapping[str, str], name_box: str | None) -> None:
    """Make each letter in `buttons` click the button whose widget key begins with its value.

    The viewer and the sign-off form register their own shortcuts in the browser. If `name_box` is given,
    typing fires no shortcut but zoom, and goes into the text box with that widget key.
    """
    with st.container(key="unseen-shortcuts"):
        component("shortcuts")(key="shortcuts", data={"buttons": dict(buttons), "nameBox": name_box})


def with_shortcut(label: str, letter: str) -> str:
    """Return a button's label with its shortcut after it, in grey."""
    return f"{label}&ensp;:gray[{letter}]"
