"""Choose the folders that cameras export to, and show how watching each of them stands."""

import streamlit as st

from posterior_pole.dashboard.state.services import services
from posterior_pole.dashboard.ui.errors import attempt
from posterior_pole.dashboard.ui.watching import watch_state

EXISTING_FILES = {True: "Take them too", False: "Leave them out"}


def watched_folders() -> None:
    st.subheader("Camera's export folder", anchor=False)
    st.markdown(
        "Photographs that appear in a watched folder are stored and graded by themselves while Posterior "
        "Pole runs, and those that came while it was stopped are taken at its next start. The folder may "
        "be a network share, and nothing in it is moved or changed."
    )
    folders = services().background.folders
    watched = folders.states()
    if watched:
        _states()
    with st.expander("Watch another folder") if watched else st.container():  # noqa: SIM117
        with st.form(f"watch-{len(watched)}", border=False):
            typed = st.text_input("Folder, on the computer that runs Posterior Pole", max_chars=1000)
            take_existing = st.radio(
                "Files that are already in it",
                EXISTING_FILES,
                format_func=EXISTING_FILES.__getitem__,
                horizontal=True,
            )
            if st.form_submit_button("Watch this folder", icon=":material/folder_eye:"):
                attempt(lambda: folders.add(typed, take_existing))


@st.fragment(run_every=1)
def _states() -> None:
    folders = services().background.folders
    for folder, state in folders.states().items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container():
                watch_state(folder, state)
            if st.button("Stop watching", f"stop-{folder}"):
                folders.remove(folder)
                st.rerun()
