"""Say what to do next on a page that has nothing to show."""

from typing import NoReturn

import streamlit as st

from posterior_pole.dashboard.state.sample_clinic import in_sample

UPLOAD = ("views/upload.py", "Upload photographs", ":material/upload:")
WORKLIST = ("views/worklist.py", "Open the worklist", ":material/list_alt:")
REVIEW = ("views/review.py", "Start reviewing", ":material/visibility:")
TABLES = ("views/tables.py", "Upload a label table", ":material/table_view:")
RECORDS = ("views/records.py", "Export the records", ":material/monitoring:")


def empty_state(heading: str, advice: str, *links: tuple[str, str, str]) -> NoReturn:
    """Draw the advice with a button for each (page, label, icon) in `links`, and end the page."""
    if in_sample():  # It takes no photographs.
        links = tuple(link for link in links if link != UPLOAD)
    with st.container(border=True, horizontal_alignment="center", key="nothing-here"):
        st.subheader(heading, anchor=False, text_alignment="center")
        st.markdown(advice, text_alignment="center")
        with st.container(horizontal=True, horizontal_alignment="center"):
            for index, (page, label, icon) in enumerate(links):
                if st.button(label, icon=icon, type="secondary" if index else "primary"):
                    st.switch_page(page)
    st.stop()
