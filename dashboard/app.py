"""The dashboard's frame: its pages, and what stands on all of them."""

from pathlib import Path

import streamlit as st

from posterior_pole.dashboard.serving import require_guards, show_fault
from posterior_pole.dashboard.sidebar import sidebar
from posterior_pole.errors import PosteriorPoleError

# No page may have a Material icon: as the tab's icon, the browser would fetch it from Google.
st.set_page_config("Posterior Pole", "👁️", layout="wide", initial_sidebar_state=210)
st.html(Path(__file__).with_name("style.css"))
pages = {
    st.Page("views/upload.py", title="Upload", default=True): ":material/upload:",
    st.Page("views/worklist.py", title="Worklist"): ":material/list_alt:",
    st.Page("views/review.py", title="Review"): ":material/visibility:",
    st.Page("views/records.py", title="Records"): ":material/monitoring:",
    st.Page("views/thresholds.py", title="Thresholds"): ":material/tune:",
    st.Page("views/evidence.py", title="Evidence"): ":material/science:",
    st.Page("views/settings.py", title="Settings"): ":material/settings:",
}
unlisted = (
    st.Page("views/retrain.py", title="Retrain"),
    st.Page("views/patient.py", title="Patient"),
    st.Page("views/tables.py", title="Label tables"),
)
page = st.navigation([*pages, *unlisted], position="hidden")
try:
    require_guards()
    with st.sidebar:
        sidebar(pages)
    page.run()
except PosteriorPoleError as error:
    show_fault(error)
