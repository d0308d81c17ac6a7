"""Label tables with their pictures, to judge a model on."""

import secrets

import streamlit as st

from posterior_pole.clinic.retraining.label_tables import UploadedTable, uploaded_tables
from posterior_pole.dashboard.components.uploader.uploader import uploader
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.sections import follow
from posterior_pole.dashboard.ui.text import counted, literal

MOST_FAULTS = 200


def unread(table: UploadedTable) -> None:
    candidates, key = table.candidates(), table.folder.name
    st.markdown(f"{counted(len(table.files()), 'file')} so far. Drop the rest above, then read them.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "The labels are in", candidates, key=f"candidate-{key}-{len(candidates)}", width=420
        )
        if st.button("Read the pictures", f"read-{key}", type="primary") and chosen:
            table.read(chosen)
            st.rerun()


def read(table: UploadedTable) -> None:
    if faults := table.faults:
        with st.expander(f":red[{counted(len(faults), 'row')} left out]", expanded=True):
            st.text("\n".join(faults[:MOST_FAULTS]))
    with st.container(horizontal=True):
        for page in ("Thresholds", "Evidence"):
            if st.button(page, f"{page}-{table.folder.name}", type="primary"):
                st.session_state["source"] = table.folder.name
                st.switch_page(f"views/{page.lower()}.py")


st.title("Label tables", anchor=False)
st.markdown(
    "A CSV or Excel file with a row per picture, such as the columns “file” and “dr_grade”, or APTOS's, "
    "EyePACS's or IDRiD's own; or a folder per grade. These pictures do not join the worklist."
)
tables = uploaded_tables(store())
filling = next((table for table in tables if not (table.job.succeeded or table.job.running)), None)
token = (
    filling.folder.name
    if filling
    else st.session_state.setdefault(f"token-{len(tables)}", secrets.token_hex(8))
)
uploader("Drop a label table and its pictures here", "Files or folders, at once or in turn.", token)

for table in tables:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(literal(table.name), anchor=False)
            if st.button("Remove", f"remove-{table.folder.name}", icon=":material/delete:"):
                table.remove()
                st.session_state.pop(f"token-{len(tables) - 1}", None)
                st.rerun()
        follow(table.job)
        if table.job.succeeded:
            read(table)
        elif not table.job.running:
            unread(table)
