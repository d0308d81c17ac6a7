"""Hold what one browser tab remembers. Everything that matters is in the store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

import streamlit as st

from posterior_pole.clinic.intake.upload_log import latest_change
from posterior_pole.clinic.review.worklist import Filter
from posterior_pole.clinic.store.database import Store
from posterior_pole.dashboard.state.services import store


@dataclass
class Session:
    reviewer: str = ""
    last_clinic_page: tuple[str, dict[str, str]] = field(default_factory=lambda: ("views/upload.py", {}))
    """The page, with its query, to which leaving the demo returns."""
    worklist_filter: Filter = field(default_factory=Filter)
    """The Review page goes through the cases that this filter lets through."""
    last_signed: str = ""
    """The sidebar's line, in Markdown, about the case that was last signed."""


def session() -> Session:
    current: Session = st.session_state.setdefault("session", Session())
    return current


def open_case(case_id: int | None = None) -> NoReturn:
    """Go to the Review page, at the given case or else at the most urgent one."""
    st.switch_page("views/review.py", query_params={"case": str(case_id)} if case_id else None)


def open_patient(patient_id: int) -> NoReturn:
    st.switch_page("views/patient.py", query_params={"patient": str(patient_id)})


def id_in_address(name: str) -> int | None:
    """Return an ID from the page's address, where it outlasts a reload or a restart."""
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 16 else None


def rerun_when_changed(
    before: tuple[int, ...], every: float, read: Callable[[Store], tuple[int, ...]] = latest_change
) -> None:
    """Check `every` so many seconds, and redraw the page once a file has arrived or been graded.

    `before` is what `read` gave, which the page must ask before anything else.
    """
    page_is_drawn = False

    @st.fragment(run_every=every)
    def watch() -> None:
        if page_is_drawn and read(store()) != before:
            st.rerun()

    with st.container(key="unseen-watch"):
        watch()
    page_is_drawn = True
