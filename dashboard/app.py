"""The dashboard's pages."""

import streamlit as st

from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.layout import window
from posterior_pole.dashboard.ui.sidebar import sidebar

with window():
    demo = st.Page("views/demo.py", title="Demo")
    pages = {
        st.Page("views/upload.py", title="Upload", default=True): ":material/upload:",
        st.Page("views/worklist.py", title="Worklist"): ":material/list_alt:",
        st.Page("views/review.py", title="Review"): ":material/visibility:",
        st.Page("views/records.py", title="Records"): ":material/monitoring:",
        st.Page("views/thresholds.py", title="Thresholds"): ":material/tune:",
        st.Page("views/evidence.py", title="Evidence"): ":material/science:",
        demo: ":material/co_present:",
        st.Page("views/settings.py", title="Settings"): ":material/settings:",
    }
    unlisted = (
        st.Page("views/retrain.py", title="Retrain"),
        st.Page("views/patient.py", title="Patient"),
        st.Page("views/tables.py", title="Label tables"),
    )
    page = st.navigation([*pages, *unlisted], position="hidden")
    if page.title == demo.title:  # The sidebar would show a room who was last signed.
        session().last_signed = ""
        st.container(key="leave").page_link("views/settings.py", label="Leave")
    else:
        with st.sidebar:
            sidebar(pages)
    page.run()
