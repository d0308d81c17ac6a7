"""Link from the sidebar to a camera that needs attention."""

from contextlib import suppress

import streamlit as st

from posterior_pole.clinic.cameras.monitoring import notices, revision
from posterior_pole.clinic.cameras.registry import cameras
from posterior_pole.clinic.grading.dust_effects import model_learnt_with_dust, thresholds_set_with_dust
from posterior_pole.dashboard.state.services import store
from posterior_pole.errors import PosteriorPoleError


@st.fragment(run_every=10)
def camera_notice() -> None:
    with suppress(PosteriorPoleError):  # The progress of grading says what is wrong with the store.
        if found := _most_pressing(revision(store())):
            label, camera_id = found
            address = {"camera": str(camera_id)}
            st.page_link("views/cameras.py", label=label, icon=":material/warning:", query_params=address)


@st.cache_data(ttl=60, max_entries=2, show_spinner=False)
def _most_pressing(store_revision: tuple[object, ...]) -> tuple[str, int] | None:
    """Return a notice's label and its camera's id. The argument only renews the cache."""
    found = {camera: notices(store(), camera) for camera in cameras(store()) if not camera.is_stray}
    by_label = {
        "Dust affects your model": [camera for camera in found if model_learnt_with_dust(store(), camera)],
        "Check your thresholds": [camera for camera in found if thresholds_set_with_dust(store(), camera)],
        "A camera has shifted": [camera for camera in found if found[camera].shifts],
        "New camera": [camera for camera in found if found[camera].is_new],
        "Clean the lens": [camera for camera in found if found[camera].needs_cleaning],
    }
    return next(((label, some[0].id) for label, some in by_label.items() if some), None)
