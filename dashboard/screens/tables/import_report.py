"""Show how a label table was read, and what was left out of it."""

import streamlit as st

from posterior_pole.clinic.retraining.label_tables import UploadedTable
from posterior_pole.dashboard.ui.text import counted
from posterior_pole.labels.report import describe_doubts, describe_omissions, describe_reading

MAX_LISTED_ROWS = 200


def show_import_report(table: UploadedTable) -> None:
    report, unreadable = table.report, table.unreadable_rows
    omissions = describe_omissions(report) if report else []
    if unreadable:
        omissions.append(f"Left out {counted(len(unreadable), 'row')} whose picture could not be read:")
        omissions += unreadable[:MAX_LISTED_ROWS]
    if len(unreadable) > MAX_LISTED_ROWS:
        omissions.append(f"There are {len(unreadable) - MAX_LISTED_ROWS:,} more.")

    # The sentences quote the user's names, so they are shown as text and not as Markdown.
    if report:
        for doubt in describe_doubts(report):
            st.warning(doubt, icon=":material/warning:")
        st.markdown("**What was read**")
        st.text("\n".join(describe_reading(report)))
    else:
        st.caption("There is no record of how this table was read. Upload it again to get one.")
    if omissions:
        with st.expander(":red[**What was left out**]", expanded=True):
            st.text("\n".join(omissions))
    elif report:
        st.markdown("Nothing was left out.")
