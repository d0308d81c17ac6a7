"""List the dashboard's pages, and draw the one that the address names."""

import streamlit as st

from posterior_pole.dashboard.screens.demo.leave import leave_button
from posterior_pole.dashboard.screens.sample.bars import sample_banner
from posterior_pole.dashboard.screens.sample.pages import PAGES, refuse_page
from posterior_pole.dashboard.state.sample_clinic import in_sample, note_tabs_clinic
from posterior_pole.dashboard.state.services import services
from posterior_pole.dashboard.state.session import session
from posterior_pole.dashboard.ui.layout import page_frame
from posterior_pole.dashboard.ui.sidebar import sidebar

note_tabs_clinic()
with page_frame():
    demo = st.Page("views/demo.py", title="Demo")
    sidebar_icons = {
        st.Page("views/upload.py", title="Upload", default=True): ":material/upload:",
        st.Page("views/worklist.py", title="Worklist"): ":material/list_alt:",
        st.Page("views/review.py", title="Review"): ":material/visibility:",
        st.Page("views/due.py", title="Due"): ":material/event_upcoming:",
        st.Page("views/records.py", title="Records"): ":material/monitoring:",
        st.Page("views/cameras.py", title="Cameras"): ":material/photo_camera:",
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
    page = st.navigation([*sidebar_icons, *unlisted], position="hidden")
    if in_sample():
        sample_banner()
        with st.sidebar:
            sidebar({listed: icon for listed, icon in sidebar_icons.items() if listed.title in PAGES})
        if page.title not in PAGES:
            refuse_page(page.title)
    elif page.title == demo.title:  # It has no sidebar, which names the patient who was last signed.
        leave_button()
    else:
        services()  # If the store cannot be opened, the page shows only why.
        session().last_clinic_page = (f"views/{page.url_path or 'upload'}.py", st.query_params.to_dict())
        with st.sidebar:
            sidebar(sidebar_icons)
    page.run()
