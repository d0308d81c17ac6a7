"""Lead into the sample clinic and out of it. Both load a new page, so nothing that a tab holds goes along."""

from pathlib import Path

import streamlit as st

from posterior_pole.dashboard.state.sample_clinic import REMOVED, in_sample, sample_clinic
from posterior_pole.dashboard.web.sample import OPEN, REMOVE


def offer_sample() -> None:
    _bar(
        "offer",
        "<b>No photographs at hand?</b> Review, sign and print four simulated visits, apart from your own "
        "records.",
        _button(OPEN, "Open the sample clinic"),
    )


def sample_banner() -> None:
    """Say that all is simulated. If the sample clinic has been removed, say so and end the page."""
    st.set_page_config("Simulated · Posterior Pole")
    if sample_clinic():
        words = "<b>Simulated sample clinic.</b> No patient is real. The answers are the model's own."
        _bar("banner", words, _button(REMOVE, "Remove it and leave"))
    else:
        ways = _button(OPEN, "Open a new one") + _button(REMOVE, "Go to your own clinic")
        _bar("offer", f"<b>{REMOVED}</b>", ways)
        st.stop()


def _button(route: str, label: str) -> str:
    return f'<form method="post" action="{route}"><button>{label}</button></form>'


def _bar(kind: str, words: str, buttons: str) -> None:
    st.html(Path(__file__).with_suffix(".css"))
    inside = "inside" if in_sample() else ""  # There `shell.js` drops unsigned entries at a press.
    with st.container(key=f"sample-{kind}"):
        st.html(f'<aside class="sample {kind} {inside}"><span>{words}</span>{buttons}</aside>')
