"""Upload label tables with their pictures, to evaluate or retrain a model on."""

import secrets

import streamlit as st

from posterior_pole.clinic.retraining.label_tables import UploadedTable, uploaded_tables
from posterior_pole.dashboard.components.uploader.uploader import uploader
from posterior_pole.dashboard.screens.tables.import_report import show_import_report
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.sections import follow
from posterior_pole.dashboard.ui.text import counted, literal

NEW_TOKEN, CORRECTING = "new-table-token", "table-being-corrected"


def show() -> None:
    st.title("Label tables", anchor=False)
    st.markdown(
        "Upload photographs that are already graded, to evaluate or retrain the model on them. They do not "
        "join the worklist. Give the grades as a CSV or Excel file with a row per picture and columns such "
        "as “file” and “dr_grade”, or put the pictures in a folder per grade."
    )
    tables = uploaded_tables(store())
    if correcting := [table for table in tables if table.token == st.session_state.get(CORRECTING)]:
        _correct(correcting[0])
        return
    uploader("Drop a label table and its pictures here", "Files or folders.", _receiving_token(tables))
    for table in tables:
        with st.container(border=True):
            _show_table(table)


def _receiving_token(tables: list[UploadedTable]) -> str:
    """Send new files to the table that has not been read yet, or else to a new one."""
    for table in tables:
        if not (table.job.succeeded or table.job.running):
            return table.token
    if st.session_state.get(NEW_TOKEN) in (None, *(table.token for table in tables)):
        st.session_state[NEW_TOKEN] = secrets.token_hex(8)
    return str(st.session_state[NEW_TOKEN])


def _show_table(table: UploadedTable) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(literal(table.name), anchor=False)
        if table.job.succeeded and st.button(
            "Correct the labels", f"correct-{table.token}", icon=":material/edit:", disabled=table.being_read
        ):
            table.forget_correction()
            st.session_state[CORRECTING] = table.token
            st.rerun()
        if st.button("Remove", f"remove-{table.token}", icon=":material/delete:"):
            _confirm_removal(table, table.name, len(table.files()))
    follow(table.job)
    if table.job.succeeded:
        follow(table.correction)
        if table.correction.state() and not table.correction.succeeded:
            st.caption("The earlier labels, described below, are still in use.")
        show_import_report(table)
        _offer_next_pages(table)
    elif not table.job.running:
        st.markdown(f"{counted(len(table.files()), 'file')} so far. Drop any others above, then read them.")
        _offer_reading(table, "Read the pictures")


def _correct(table: UploadedTable) -> None:
    st.subheader(f"Correct {literal(table.name)}", anchor=False)
    hint = "The pictures are here already; add only those that were missing."
    uploader("Drop the corrected table here", hint, table.token)
    _offer_reading(table, "Use these labels")
    st.button("Cancel", on_click=st.session_state.pop, args=(CORRECTING, None))


@st.dialog("Remove this label table?")
def _confirm_removal(table: UploadedTable, name: str, file_count: int) -> None:
    st.markdown(
        f"This deletes {literal(name)} and its {counted(file_count, 'file')} from the data folder, and "
        "cannot be undone. Models that were retrained on it are kept, but a retraining run that still needs "
        "it will stop."
    )
    with st.container(horizontal=True):
        if st.button("Remove the table", type="primary"):
            table.remove()
            st.session_state.pop(NEW_TOKEN, None)
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


def _offer_reading(table: UploadedTable, button: str) -> None:
    label_files = table.label_files()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"labels-{table.token}-{next(iter(label_files), '')}"  # The newest is chosen as it arrives.
        chosen = st.selectbox("The labels are in", label_files, key=key, width=420)
        if st.button(button, f"read-{table.token}", type="primary") and chosen:
            table.read(chosen)
            st.session_state.pop(CORRECTING, None)
            st.rerun()


def _offer_next_pages(table: UploadedTable) -> None:
    with st.container(horizontal=True):
        for label, page in {"Evaluate the model": "evidence", "Choose thresholds": "thresholds"}.items():
            if st.button(label, f"{page}-{table.token}", type="primary"):
                st.session_state["source"] = table.token
                st.switch_page(f"views/{page}.py")
