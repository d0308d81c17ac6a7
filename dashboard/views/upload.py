"""Drop photographs in, and see what became of each file."""

import streamlit as st

from posterior_pole.clinic.intake.upload_log import batches, latest_change, logged_uploads
from posterior_pole.dashboard.components.uploader.uploader import uploader
from posterior_pole.dashboard.screens.upload.receipt import receipt
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.state.session import rerun_when_changed
from posterior_pole.dashboard.ui.sidebar import sending

rerun_when_changed(latest_change(store()), every=0.5)
uploads = {batch.key: batch for batch in batches(store())}

st.title("Upload", anchor=False)
uploader("Drop photographs or folders here", "JPEG, PNG, TIFF or DICOM.", roomy=not uploads)

if uploads:
    heading = st.container(horizontal=True, vertical_alignment="bottom")
    key = heading.selectbox(
        "Upload of",
        uploads,
        format_func=lambda key: f"{uploads[key].at:%Y-%m-%d %H:%M:%S}",
        key=f"upload-{next(iter(uploads))}",
        width=220,
    )
    with st.container():
        if not uploads[key].arriving:
            sending(uploads[key])
    receipt(logged_uploads(store(), key), heading)
else:
    st.markdown(
        "Posterior Pole screens fundus photographs for diabetic retinopathy and cataract, "
        "and says how sure it is.\n"
        "1. **Drop a clinic's photographs above.** Patient, eye and date come from DICOM tags, or from names "
        "such as “123_left.jpg” or “123_OD.jpg”. You can correct them.\n"
        "2. **Start on the first** while the rest are graded. The most pressing come first.\n"
        "3. **Sign each case,** with one key where you agree."
    )
    st.page_link("views/demo.py", label="No photographs at hand? Try the demo", icon=":material/co_present:")

with st.container(
    key="unseen-chart"
):  # The browser takes a second to load plotly: better now than at a case.
    st.plotly_chart({"data": [{"type": "bar"}, {"type": "scatter"}]})
