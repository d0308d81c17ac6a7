"""What one browser tab remembers. Everything that matters is in the store."""

from dataclasses import dataclass, field
from typing import NoReturn

import streamlit as st

from posterior_pole.clinic.intake.upload_log import latest_change
from posterior_pole.clinic.review.worklist import Filter
from posterior_pole.dashboard.state.services import store


@dataclass
class Session:
    reviewer: str = ""
    wanted: Filter = field(default_factory=Filter)
    """The worklist's filter, which the review follows."""
    trail: list[int] = field(default_factory=list)
    """The cases opened, the latest last."""
    skipped: set[int] = field(default_factory=set)
    seen_signoff: dict[int, int | None] = field(default_factory=dict)
    """For the open case, the latest sign-off of which this tab has been told."""
    correcting: int | None = None
    target: str | None = None
    """Of the open case's maps, if not its main reason."""
    last_signed: str = ""
    warning: str = ""
    """To show above the open case until it is left."""
    trouble: str = ""
    """Why the last entry was not signed."""
    entries: int = 0
    """How many were answered, which tells the form that it may send again."""
    accepted: str = ""
    """The last draft that was signed, which the browser may forget."""
    overtaken: tuple[int | None] | None = None
    """The sign-off on which this tab's draft was begun, if another tab has signed since."""

    def open(self, case_id: int, signoff_id: int | None) -> None:
        self.seen_signoff = {case_id: signoff_id}
        self.correcting = self.overtaken = self.target = None
        self.warning = self.trouble = ""


def session() -> Session:
    current: Session = st.session_state.setdefault("session", Session())
    return current


def open_case(case_id: int | None = None) -> NoReturn:
    """Or else the most pressing one."""
    st.switch_page("views/review.py", query_params={"case": str(case_id)} if case_id else None)


def open_patient(patient_id: int) -> NoReturn:
    st.switch_page("views/patient.py", query_params={"patient": str(patient_id)})


def asked_for(name: str) -> int | None:
    """An id in the page's address, where a reload or a restart finds it again."""
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 16 else None


def rerun_when_changed(before: tuple[int, ...], every: float) -> None:
    """Redraw the page once a file has arrived or been graded. Take `before` ahead of all else."""
    drawn = iter([False])

    @st.fragment(run_every=every)
    def watch() -> None:
        if next(drawn, True) and latest_change(store()) != before:
            st.rerun()

    with st.container(key="unseen-watch"):
        watch()
