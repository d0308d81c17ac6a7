"""List the files of an upload that need attention or that made no new case, each with the reason."""

from collections.abc import Sequence

import streamlit as st

from posterior_pole.clinic.intake.upload_log import LoggedUpload, UploadStatus
from posterior_pole.dashboard.ui.text import counted

MOST_LINES_WITHOUT_SCROLLING = 8


def file_lists(files: Sequence[LoggedUpload]) -> None:
    def having(status: UploadStatus) -> list[LoggedUpload]:
        return [file for file in files if file.upload_status is status]

    _list(":red[:material/broken_image: {} could not be read]", having(UploadStatus.REFUSED))
    _list(
        ":red[:material/swap_horiz: Possible mix-up: {} already here under another patient, eye or date]",
        having(UploadStatus.MIX_UP),
    )
    _list(
        ":orange[:material/edit: Set the eye or date of {} in the table below]",
        [file for file in having(UploadStatus.STORED) if file.remark],
    )
    _list(
        ":material/content_copy: {} already here, so no second case was made",
        having(UploadStatus.REPEAT),
        expanded=False,
    )
    _list(":material/block: {} skipped", having(UploadStatus.PASSED_OVER), expanded=False)


def _list(heading: str, files: Sequence[LoggedUpload], expanded: bool = True) -> None:
    if files:
        with st.expander(heading.format(counted(len(files), "file")), expanded):
            lines = "\n".join(f"{' '.join(file.name.splitlines())}: {_reason(file)}" for file in files)
            scrolls = len(files) > MOST_LINES_WITHOUT_SCROLLING
            st.container(height=200 if scrolls else "content", border=False).text(lines)


def _reason(file: LoggedUpload) -> str:
    if file.case and file.upload_status in (UploadStatus.REPEAT, UploadStatus.MIX_UP):
        return f"it is the same photograph as {file.case.name}"
    return file.remark
