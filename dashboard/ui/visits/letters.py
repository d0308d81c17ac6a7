"""Offer a visit's letter for download. It is made on the click, from the records as they then stand."""

import streamlit as st

from posterior_pole.clinic.exports.files import file_stem
from posterior_pole.clinic.exports.letters.printing import print_visit
from posterior_pole.clinic.exports.selection import is_finished
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.dashboard.state.preload import join_imports
from posterior_pole.dashboard.state.sample_clinic import letter_mark
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.download import download_button

POSTERIORS = "letters-with-posteriors"


def posteriors_toggle() -> None:
    """Draw the switch that adds the second page to every letter of this tab."""
    st.toggle(
        "Add the model's posteriors",
        key=POSTERIORS,
        persist_state="session",
        help="Each letter gets a second page with the heat maps and histograms.",
    )


def with_posteriors() -> bool:
    return bool(st.session_state.get(POSTERIORS))


def letter_button(visit: Visit) -> None:
    clinic, posteriors, mark = store(), with_posteriors(), letter_mark()

    def letter() -> bytes:
        join_imports()
        return print_visit(clinic, visit.id, posteriors, mark)

    label = "PDF letter" if is_finished(visit) else "Provisional PDF"
    download_button(
        label,
        letter,
        f"letter-{file_stem(visit)}.pdf",
        "application/pdf",
        key=f"pdf-{visit.id}",
        icon=":material/picture_as_pdf:",
    )
