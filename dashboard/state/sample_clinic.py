"""Keep a clinic of simulated visits in a store of its own, and know who is looking at it.

Its pages and routes are the real clinic's, under the address /sample/. So the address alone says which
store a tab or a request uses, through reloads and beside tabs on the real clinic.
"""

import logging
import shutil
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import mkdtemp

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import announce_batch, receive
from posterior_pole.clinic.review.open_visit import open_visit
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.store.database import Store
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.clinic.supervisor import Supervisor
from posterior_pole.dashboard.state.preload import join_imports
from posterior_pole.demo.sample_visits import EARLIER, TODAY, Shot, uploads
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.home import home
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade
from posterior_pole.referral.decision import Decision

FOLDER_PREFIX, HEADER = "simulated-clinic-", "x-sample-clinic"
MARK = "Simulated: a sample, and no real patient"
REMOVED = "The sample clinic has been removed."
FAILED = "The sample clinic could not be made; remove it, and see what the terminal says."

request_is_for_sample = ContextVar("request_is_for_sample", default=False)
_sample_tabs: set[str] = set()


class SampleClinic:
    """A thread fills and grades it. Nothing arrives later, so its supervisor is never started."""

    def __init__(self) -> None:
        self.store = Store(mkdtemp(prefix=FOLDER_PREFIX, dir=home()))
        self.background = Supervisor(self.store)
        save_settings(self.store, Settings(clinic_name="Sample clinic"))
        announce_batch(self.store, "earlier", len(EARLIER))
        announce_batch(self.store, "today", len(TODAY))
        self.filled: Future[None] = _worker.submit(self._fill)

    def _fill(self) -> None:
        try:
            self._receive(EARLIER, "earlier")
            earlier = waiting(self.store)
            self._receive(TODAY, "today")
            join_imports()
            from posterior_pole.inference.grader import Grader  # It needs PyTorch.

            grader, self.background.ready = Grader(), True
            grade_waiting(self.store, grader, earlier)
            self._sign_as_healthy(earlier[0])
            grade_waiting(self.store, grader)
        except PosteriorPoleError as error:
            self.background.problem = str(error)
        except Exception:  # Nobody else hears of an error in this thread.
            logging.getLogger(__name__).exception("The sample clinic could not be made")
            self.background.problem = FAILED

    def _receive(self, shots: tuple[Shot, ...], batch: str) -> None:
        for upload in uploads(shots, self.store.today()):
            receive(self.store, upload, batch)

    def _sign_as_healthy(self, case_id: int) -> None:
        if opened := open_visit(self.store, case_id):
            eyes = dict.fromkeys(opened.visit.sides, EyeGrade(0, maculopathy=False, cataract=False))
            sign(self.store, opened.visit, VisitGrade(Decision.ROUTINE, eyes), "Simulated reviewer")


_worker = ThreadPoolExecutor(1)
_lock = threading.Lock()
_sample: SampleClinic | None = None


def sample_clinic() -> SampleClinic | None:
    return _sample


def require_sample_clinic() -> SampleClinic:
    if (sample := _sample) is None:
        if get_script_run_ctx(suppress_warning=True):  # Another tab removed it, as a whole run will say.
            st.rerun()
        raise PosteriorPoleError(REMOVED)
    return sample


def open_sample_clinic() -> SampleClinic:
    """Return the sample clinic at once, making it if there is none. Its visits follow in some seconds."""
    global _sample
    with _lock:
        if _sample is None:
            _worker.submit(_delete, list(home().glob(f"{FOLDER_PREFIX}*")))  # A killed server leaves one.
            _sample = SampleClinic()
        return _sample


def remove_sample_clinic() -> Future[None]:
    """Take it away at once. Its folder goes as soon as any filling has ended."""
    global _sample
    with _lock:
        folders, _sample = [_sample.store.folder.parent] if _sample else [], None
        return _worker.submit(_delete, folders)


def _delete(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # Windows keeps an open file, and it goes when the next sample is opened.
            # Without the move, a request that is still in hand would make the database afresh.
            shutil.rmtree(folder.rename(f"{folder}-removed"))


def note_tabs_clinic() -> None:
    """Remember a tab that is on the sample clinic, since its headers are lost while it is disconnected."""
    if HEADER in st.context.headers and (run := get_script_run_ctx()):
        _sample_tabs.add(run.session_id)


def in_sample() -> bool:
    """Return whether the page that is being drawn, or else the request in hand, is the sample clinic's."""
    run = get_script_run_ctx(suppress_warning=True)
    return run.session_id in _sample_tabs if run else request_is_for_sample.get()


def letter_mark() -> str:
    return MARK if in_sample() else ""
