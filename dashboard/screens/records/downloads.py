"""Offer a day's letters, and the period's records in each format."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.exports.files import export_to_zip
from posterior_pole.clinic.exports.letters.printing import print_reports
from posterior_pole.clinic.exports.selection import finished_reports
from posterior_pole.clinic.store.settings import settings
from posterior_pole.dashboard.screens.records.period import Period
from posterior_pole.dashboard.state.sample_clinic import in_sample, letter_mark
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.download import download_button
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.dashboard.ui.visits.letters import posteriors_toggle, with_posteriors
from posterior_pole.imaging.identity import EARLIEST
from posterior_pole.options import ExportFormat

MOST_AT_ONCE = 300
"""A download is held in memory, and the browser waits three minutes for it at most."""
TOO_MANY = f"A download holds up to {MOST_AT_ONCE} visits. Choose fewer, or run `posterior-pole export`."
FILES = {ExportFormat.PDF: "PDF letters", ExportFormat.FHIR: "FHIR", ExportFormat.DICOM: "DICOM"}
MIME_TYPES = {"csv": "text/csv", "pdf": "application/pdf", "zip": "application/zip"}


@st.fragment
def show_downloads(period: Period, signed: int) -> None:
    """Draw the buttons. `signed` is the number of the period's visits that are signed."""
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("Letters and exports", anchor=False)
            posteriors_toggle()
        _days_letters()
        if in_sample():
            st.caption("The sample clinic has no CSV, FHIR or DICOM export, which could reach real records.")
            return
        _exports(period, signed)
        if not settings(store()).clinic_name.strip():
            st.page_link(
                "views/settings.py", label="Head the letters with your clinic's name", icon=":material/edit:"
            )


def _days_letters() -> None:
    clinic, posteriors, mark = store(), with_posteriors(), letter_mark()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.segmented_control(
            "A day's letters",
            ["Signed on", "Photographed on"],
            default="Signed on",
            required=True,
            key="letters-of",
        )
        day = st.date_input(
            "Day",
            clinic.today(),
            EARLIEST,
            format="YYYY-MM-DD",
            required=True,
            key="letters-day",
            width=150,
            label_visibility="collapsed",
        )
        select = partial(finished_reports, clinic, day, day, by_signing=kind == "Signed on")
        count = len(select())
        _button(
            f"{counted(count, 'letter')} as one PDF",
            lambda: print_reports(clinic, select(), posteriors, mark),
            f"letters-{day}.pdf",
            disabled=not 0 < count <= MOST_AT_ONCE,
        )
    if count > MOST_AT_ONCE:
        st.caption(TOO_MANY)


def _exports(period: Period, signed: int) -> None:
    clinic, posteriors, today = store(), with_posteriors(), store().today()

    def files(chosen: ExportFormat) -> bytes:
        return export_to_zip(clinic, finished_reports(clinic, *period), chosen, posteriors)

    st.markdown(f":small[The visits {period}]")
    with st.container(horizontal=True):
        for name, signed_only in (("Signed", True), ("All", False)):
            make = partial(export_csv, clinic, signed_only, *period)
            _button(f"{name} cases as CSV", make, f"{name.lower()}-cases-{today}.csv")
        for chosen, label in FILES.items():
            _button(label, partial(files, chosen), f"{chosen}-{today}.zip", not 0 < signed <= MOST_AT_ONCE)
    zips = (
        "PDF, FHIR and DICOM come as a zip, with a file for each signed visit. A visit that awaits a second "
        "look, or may be a mix-up, has no letter or file yet."
    )
    st.caption(f"{zips} {TOO_MANY if signed > MOST_AT_ONCE else ''}")


def _button(label: str, make: Callable[[], bytes], name: str, disabled: bool = False) -> None:
    download_button(label, make, name, MIME_TYPES[name.rpartition(".")[2]], disabled=disabled)
