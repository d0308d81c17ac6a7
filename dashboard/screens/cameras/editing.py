"""Offer to name, merge and split a camera."""

from collections.abc import Sequence

import streamlit as st

from posterior_pole.clinic.cameras.changes import (
    LONGEST_NAME,
    merge_cameras,
    rename_camera,
    split_from_day,
    split_off_format,
)
from posterior_pole.clinic.cameras.registry import Camera, PictureFormat
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.text import counted, literal

GRADED_AGAIN = "Dust is then learnt again, and the open cases are graded again."


def edit_buttons(camera: Camera, known: Sequence[Camera]) -> None:
    others = {other.id: other for other in known if other.id != camera.id}
    if st.button("Name", icon=":material/edit:"):
        _name_dialog(camera)
    if st.button("Merge", icon=":material/merge:", disabled=not others):
        _merge_dialog(camera, others)
    if st.button("Split", icon=":material/call_split:"):
        _split_dialog(camera)


@st.dialog("Name this camera")
def _name_dialog(camera: Camera) -> None:
    with st.form("name-camera", border=False):
        name = st.text_input("Name", camera.name[:LONGEST_NAME], LONGEST_NAME, autocomplete="off")
        if st.form_submit_button("Save", type="primary"):
            attempt(lambda: rename_camera(store(), camera.id, name))


@st.dialog("Merge two cameras")
def _merge_dialog(camera: Camera, others: dict[int, Camera]) -> None:
    st.markdown(
        f"Merge another camera into {literal(camera.name)} if they are really one, as when it exports at two "
        f"sizes. A model that was retrained for either will grade both. {GRADED_AGAIN} Split undoes this."
    )
    with st.form("merge-cameras", border=False):
        other = st.selectbox("The other camera", list(others), format_func=lambda key: others[key].name)
        if st.form_submit_button("Merge them", type="primary"):
            attempt(lambda: merge_cameras(store(), camera.id, other))


@st.dialog("Split this camera")
def _split_dialog(camera: Camera) -> None:
    if len(camera.formats) > 1:
        labels = {picture_format.id: _label_of(picture_format) for picture_format in reversed(camera.formats)}
        with st.form("split-by-format", border=False):
            chosen = st.selectbox(
                "These pictures are from another camera", list(labels), format_func=lambda key: labels[key]
            )
            if st.form_submit_button("Split them off", type="primary"):
                attempt(lambda: split_off_format(store(), camera.id, chosen))
    if camera.first < camera.last:
        with st.form("split-by-day", border=False):
            label = "Another camera of the same kind replaced it on"
            day = st.date_input(label, camera.last, camera.first, camera.last)
            if st.form_submit_button("Split from that day"):
                attempt(lambda: split_from_day(store(), camera.id, day))
    if len(camera.formats) > 1 or camera.first < camera.last:
        st.caption(f"{GRADED_AGAIN} Merge undoes this.")
    else:
        st.markdown("Its photographs are all of one kind and one day, so nothing tells two cameras apart.")


def _label_of(picture_format: PictureFormat) -> str:
    photographs = counted(picture_format.photographs, "photograph")
    return f"{picture_format.signature.label}: {photographs} since {picture_format.first:%d %b %Y}"
