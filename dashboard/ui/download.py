"""Offer a file that is made only when its button is clicked."""

import threading
from collections.abc import Callable

import streamlit as st
from streamlit import runtime

KEEP_SECONDS = 60


def download_button(
    label: str,
    make: Callable[[], bytes],
    name: str,
    mime_type: str,
    icon: str = ":material/download:",
    key: str | None = None,
    disabled: bool = False,
) -> None:
    def made_and_kept() -> bytes:
        content = make()
        _keeper.keep(content, name, mime_type)
        return content

    st.download_button(
        label, made_and_kept, name, mime_type, key=key, on_click="ignore", icon=icon, disabled=disabled
    )


class _Keeper:
    """This holds on to files until the browser has had time to fetch them.

    Streamlit drops such a file after any two runs of any tab, and our timers can make those within a second.
    It keeps a file that something refers to, and knows the file again by its content, type and name.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._release: threading.Timer | None = None

    def keep(self, content: bytes, name: str, mime_type: str) -> None:
        files = runtime.get_instance().media_file_mgr
        with self._lock:
            if self._release:
                self._release.cancel()
            files.add(content, mime_type, name, name, is_for_static_download=True)
            self._release = threading.Timer(KEEP_SECONDS, files.clear_session_refs)
            self._release.daemon = True
            self._release.start()


_keeper = _Keeper()
