"""What became of the files of one upload."""

from collections.abc import Sequence
from datetime import date

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from posterior_pole.clinic.intake.upload_log import LoggedUpload, UploadStatus
from posterior_pole.clinic.records.cases import Case, Patient, Pending
from posterior_pole.clinic.records.corrections import amend_case, join_returning
from posterior_pole.clinic.review.worklist import Filter
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import open_case, session
from posterior_pole.dashboard.ui.patient_details import possible_duplicate
from posterior_pole.dashboard.ui.text import counted, literal
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import EARLIEST, Eye

MOST_ASKED = 5


def receipt(logged_uploads: Sequence[LoggedUpload], heading: DeltaGenerator) -> None:
    by_status = {
        upload_status: [one for one in logged_uploads if one.upload_status is upload_status]
        for upload_status in UploadStatus
    }
    stored = [one for one in by_status[UploadStatus.STORED] if one.case]
    cases = [one.case for one in stored if one.case]
    waiting = sum(case.status is Pending.WAITING for case in cases)
    with heading:
        state = f", {waiting} still being graded" if waiting else ""
        st.subheader(
            f"{counted(len(cases), 'new case')} from {counted(len(logged_uploads), 'file')}{state}",
            anchor=False,
        )
        ready = any(not one.case.signed for one in logged_uploads if one.case)
        if st.button("Start reviewing", type="primary", icon=":material/play_arrow:", disabled=not ready):
            session().wanted = Filter()
            open_case()

    with st.container():
        mixed = [one for one in by_status[UploadStatus.MIX_UP] if one.case and one.case.mixed_up]
        repeated = by_status[UploadStatus.REPEAT] + [
            one for one in by_status[UploadStatus.MIX_UP] if one not in mixed
        ]
        _list(
            ":red[:material/broken_image: {} could not be read]",
            by_status[UploadStatus.REFUSED],
            expanded=True,
        )
        _list(
            ":red[:material/swap_horiz: Possible mix-up: {} under another patient, eye or date]",
            mixed,
            expanded=True,
        )
        _list(
            ":orange[:material/edit: {} in need of a correction]", [one for one in stored if one.remark], True
        )
        _list(":material/content_copy: {} already here, so no second case was made", repeated)
        _list(":material/block: {} passed over", by_status[UploadStatus.PASSED_OVER])
        _possible_duplicates(
            list(
                {
                    case.patient.id: case.patient for case in cases if case.patient.possible_duplicate_id
                }.values()
            )
        )
    if cases and not waiting:  # A table that is still growing would lose what is typed into it.
        _table(cases)


def _list(title: str, logged_uploads: Sequence[LoggedUpload], expanded: bool = False) -> None:
    def why(one: LoggedUpload) -> str:
        if one.case and one.upload_status in (UploadStatus.REPEAT, UploadStatus.MIX_UP):
            return f"the same photograph as {one.case.name}"
        return one.remark

    if logged_uploads:
        with st.expander(title.format(counted(len(logged_uploads), "file")), expanded):
            lines = "\n".join(f"{' '.join(one.name.splitlines())}: {why(one)}" for one in logged_uploads)
            st.container(height=200 if len(logged_uploads) > 8 else "content", border=False).text(lines)


def _possible_duplicates(patients: list[Patient]) -> None:
    if not patients:
        return
    with st.expander(
        f":orange[:material/group: {counted(len(patients), 'patient')} with an ID already on record]", True
    ):
        for patient in patients[:MOST_ASKED]:
            if possible_duplicate(patient):
                st.rerun()
        if len(patients) > 1 and st.button(f"All {len(patients)} are returning patients"):
            join_returning(store(), patients, session().reviewer)
            st.rerun()


def _table(cases: list[Case]) -> None:
    before = pd.DataFrame(
        [(case.name, case.patient.code, case.eye and case.eye.value, case.taken) for case in cases],
        columns=["File", "Patient ID", "Eye", "Date"],
    ).astype({"Eye": "string"})
    before["Note"] = [
        "Possible mix-up" if case.mixed_up else "" if case.dated else "Dated by its upload" for case in cases
    ]
    key = f"details-{hash(tuple(case.id for case in cases))}"
    st.caption("Double-click a cell to correct it; it is saved at once. One ID is one patient.")
    with st.container():
        for trouble in st.session_state.pop("unsaved", []):
            st.error(literal(trouble))
    st.data_editor(
        before,
        hide_index=True,
        disabled=["File", "Note"],
        column_config={
            "Eye": st.column_config.SelectboxColumn(options=[eye.value for eye in Eye]),
            "Date": st.column_config.DateColumn(min_value=EARLIEST, max_value=date.today(), required=True),
        },
        placeholder="Not known",
        key=key,
        on_change=_save,
        args=(cases, key),
    )


def _save(cases: list[Case], key: str) -> None:
    for row, edits in st.session_state[key]["edited_rows"].items():
        case = cases[row]
        before = {"Patient ID": case.patient.code, "Eye": case.eye, "Date": case.taken.isoformat()}
        code, eye, taken = (before | edits).values()
        try:
            if before | edits != before:
                amend_case(
                    store(),
                    case.id,
                    code or "",
                    eye and Eye(eye),
                    date.fromisoformat(taken[:10]),
                    session().reviewer,
                )
        except EntryError as error:
            st.session_state.setdefault("unsaved", []).append(f"{case.name} was not changed. {error}")
