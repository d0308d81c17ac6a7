"""Say how the watching of a camera's export folder stands."""

from pathlib import Path

import streamlit as st

from posterior_pole.clinic.intake.folder_watch import WatchState
from posterior_pole.dashboard.state.services import services
from posterior_pole.dashboard.ui.text import counted, literal


def watch_state(folder: Path, state: WatchState) -> None:
    name = literal(str(folder))
    if state.problem:
        st.markdown(f":red[:material/error: **Check the watched folder**] {name}")
        st.text(f"{state.problem[0].upper()}{state.problem[1:]}.")
    elif not state.searched:
        st.markdown(f":material/hourglass_top: **Searching** {name}")
    else:
        waiting = f", {state.waiting:,} of them still arriving" if state.waiting else ""
        holds = f"which holds {counted(state.files, 'file')}{waiting}"
        st.markdown(f":green[:material/check_circle: **Watching**] {name}, {holds}")


def watch_notice() -> None:
    """Warn, on whichever page is open, that photographs may not be coming in."""
    if any(state.problem for state in services().background.folders.states().values()):
        st.page_link("views/settings.py", label=":red[Check the folder]", icon=":material/folder_off:")
