"""Show the patient, eye and date of an upload's cases in a table where they can be corrected."""

from datetime import date
from typing import TYPE_CHECKING, Any

import streamlit as st

from posterior_pole.clinic.records.cases import Case
from posterior_pole.dashboard.ui.confirmation import show_pending
from posterior_pole.dashboard.ui.patient_details import save_details
from posterior_pole.dashboard.ui.reviewer import ask_reviewer
from posterior_pole.dashboard.ui.text import literal
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import EARLIEST, Eye

if TYPE_CHECKING:
    import pandas as pd

KEY = "upload-table"
RESETS, UNSAVED = f"{KEY}-resets", f"{KEY}-unsaved"

Details = tuple[str, Eye | None, date]


def details_table(cases: list[Case]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        advice = st.container()
        with st.container(width=300):
            reviewer = ask_reviewer(KEY)
    advice.caption(
        "Double-click a cell to correct it. The change is saved at once."
        if reviewer
        else "Check the patient, eye and date of each file. To correct any, give your name first."
    )
    with st.container():
        for message in st.session_state.pop(UNSAVED, []):
            st.error(literal(message))
    if _edited(cases, _editor_key(cases)):  # An edit that was refused or undone must not stay on show.
        st.session_state[RESETS] = st.session_state.get(RESETS, 0) + 1
    st.data_editor(
        _table(cases),
        hide_index=True,
        disabled=["File", "Note"] if reviewer else True,
        column_config={
            "Eye": st.column_config.SelectboxColumn(options=[eye.value for eye in Eye]),
            "Date": st.column_config.DateColumn(min_value=EARLIEST, max_value=date.today(), required=True),
        },
        placeholder="Not known",
        key=_editor_key(cases),
        on_change=_save,
        args=(cases, _editor_key(cases)),
    )
    show_pending(KEY)


def _table(cases: list[Case]) -> pd.DataFrame:
    import pandas as pd  # It is slow to import, and the first page must not wait for it.

    rows = [
        (case.name, case.patient.identifier, case.eye and case.eye.value, case.taken, _note(case))
        for case in cases
    ]
    return pd.DataFrame(rows, columns=["File", "Patient ID", "Eye", "Date", "Note"]).astype({"Eye": "string"})


def _note(case: Case) -> str:
    if case.mixed_up:
        return "Possible mix-up"
    return "" if case.date_known else "No full date found; this is the day of upload"


def _editor_key(cases: list[Case]) -> str:
    return f"{KEY}-{hash(tuple(case.id for case in cases))}-{st.session_state.get(RESETS, 0)}"


def _edited(cases: list[Case], editor_key: str) -> list[tuple[Case, Details]]:
    """Return the cases whose row in the table differs from the record, with the details in that row."""
    edited_rows: dict[int, dict[str, Any]] = st.session_state.get(editor_key, {}).get("edited_rows", {})
    edited = []
    for row, cells in edited_rows.items():
        case = cases[row]
        eye = cells.get("Eye", case.eye)
        taken = date.fromisoformat(cells["Date"][:10]) if cells.get("Date") else case.taken
        details = (cells.get("Patient ID", case.patient.identifier) or "", Eye(eye) if eye else None, taken)
        if details != (case.patient.identifier, case.eye, case.taken):
            edited.append((case, details))
    return edited


def _save(cases: list[Case], editor_key: str) -> None:
    for case, details in _edited(cases, editor_key):
        try:
            save_details(KEY, case, *details)
        except EntryError as error:
            st.session_state.setdefault(UNSAVED, []).append(f"{case.name} was not changed. {error}")
