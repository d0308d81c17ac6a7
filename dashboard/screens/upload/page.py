"""Take photographs in, and show what became of the files of one upload."""

import streamlit as st

from posterior_pole.clinic.intake.upload_log import (
    Batch,
    Source,
    batches,
    latest_change,
    logged_uploads,
    uploaded_cases,
)
from posterior_pole.clinic.records.cases import Pending
from posterior_pole.clinic.review.worklist import Filter
from posterior_pole.dashboard.components.uploader.uploader import uploader
from posterior_pole.dashboard.screens.sample.bars import offer_sample
from posterior_pole.dashboard.screens.sample.pages import introduce_sample
from posterior_pole.dashboard.screens.upload.contact_sheet import show_contact_sheet
from posterior_pole.dashboard.screens.upload.details_table import details_table
from posterior_pole.dashboard.screens.upload.file_lists import file_lists
from posterior_pole.dashboard.screens.upload.shared_ids import shared_ids
from posterior_pole.dashboard.state.sample_clinic import in_sample
from posterior_pole.dashboard.state.services import services, store
from posterior_pole.dashboard.state.session import open_case, rerun_when_changed, session
from posterior_pole.dashboard.ui.sidebar import upload_progress
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.dashboard.ui.watching import watch_state

INTRODUCTION = """\
Posterior Pole screens fundus photographs for diabetic retinopathy and cataract, and says how sure it is.
1. **Drop a clinic's photographs above.** The patient, eye and date are read from DICOM tags, or from file
   names such as “123_left.jpg” or “123_OD.jpg”. You can correct them.
2. **Start reviewing** while the rest are being graded. The most urgent visits come first.
3. **Sign each visit.** Where you agree with the model, that takes one key.
"""
SOURCES = {Source.BROWSER: "", Source.IMPORT: ", imported", Source.WATCH: ", watched folder"}


def show() -> None:
    rerun_when_changed(latest_change(store()), every=0.5)
    uploads = {batch.key: batch for batch in batches(store())}
    if in_sample():
        introduce_sample()
    else:
        _ways_in(is_first=not uploads)
    if uploads:
        _one_upload(uploads)
    else:
        offer_sample()
        st.markdown(INTRODUCTION)
        st.page_link("views/demo.py", label="Giving a talk? Try the demo", icon=":material/co_present:")


def _ways_in(is_first: bool) -> None:
    st.title("Upload", anchor=False)
    uploader("Drop photographs or folders here", "JPEG, PNG, TIFF, DICOM or a zip.", tall=is_first)
    with st.container():
        if services().background.folders.states():
            _watched_folders()
        elif is_first:
            label = "Or have them come in by themselves from the camera's folder"
            st.page_link("views/settings.py", label=label, icon=":material/folder_eye:")


@st.fragment(run_every=2)
def _watched_folders() -> None:
    for folder, state in services().background.folders.states().items():
        watch_state(folder, state)


def _title(batch: Batch) -> str:
    return f"No. {batch.number}, {batch.at:%Y-%m-%d %H:%M}{SOURCES[batch.source]}"


def _one_upload(uploads: dict[str, Batch]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = st.selectbox(
            "Show upload",
            uploads,
            format_func=lambda key: _title(uploads[key]),
            key=f"upload-{next(iter(uploads))}",
            width=310,
        )
        files = logged_uploads(store(), key)
        cases = uploaded_cases(files)
        waiting = sum(case.status is Pending.WAITING for case in cases)
        summary = f"{counted(len(cases), 'new case')} from {counted(len(files), 'file')}"
        st.subheader(f"{summary}, {waiting} still being graded" if waiting else summary, anchor=False)
        unsigned = any(not file.case.signed for file in files if file.case)
        if st.button("Start reviewing", type="primary", icon=":material/play_arrow:", disabled=not unsigned):
            session().worklist_filter = Filter()
            open_case()
    with st.container():
        if not uploads[key].arriving:
            upload_progress(uploads[key])
        file_lists(files)
        shared_ids(list(dict.fromkeys(case.patient for case in cases)))
    with st.container():
        if on_record := [file.case for file in files if file.case]:
            show_contact_sheet(key, on_record)
    if cases and not waiting:  # A table that is still growing would lose what is typed into it.
        details_table(cases)
