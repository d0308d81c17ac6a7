"""Keep a grader going in a background process, whatever crashes it, and end it while it has no work."""

import time
from collections.abc import Callable
from contextlib import closing, suppress

from posterior_pole.clinic.grading.active_model import active_in
from posterior_pole.clinic.grading.queue import add_decision, is_waiting
from posterior_pole.clinic.grading.worker import IDLE_SECONDS, has_work, serve
from posterior_pole.clinic.store.connection import connect, data_version
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.jobs.service import Service
from posterior_pole.referral.decision import Decision, Verdict

BATCH_SIZE = 32
PAUSE_SECONDS = 5
AWAKE_SECONDS = 60
"""The process takes over half a gigabyte, so it ends once it has had no work or warning for this long."""
CRASH = "reading it crashed the grader; copy or export it again"
STOPPED = "The grader keeps stopping; restart Posterior Pole, and see what its terminal says."


class BackgroundGrader(Service):
    """This grades what arrives in the store, for as long as its `with` block lasts.

    After a crash it goes on file by file, so a file that crashes a decoder costs only itself.
    """

    def __init__(self, store: Store, worker: Callable[[str, str], None] = serve) -> None:
        super().__init__()
        self.ready = False
        self.problem: str | None = None
        self._store, self._worker = store, worker
        self.expect_work()

    def expect_work(self) -> None:
        """Load the model now, or keep it loaded, so that a photograph that comes soon need not wait."""
        self._awake_until = time.monotonic() + AWAKE_SECONDS

    def _supervise(self) -> None:
        one_by_one = False
        while True:
            crashed, case_ids = self._run(1 if one_by_one else BATCH_SIZE)
            if self._ending.is_set():
                return
            if crashed and not case_ids:
                self.problem = STOPPED
                self._ending.wait(PAUSE_SECONDS)
            elif crashed and one_by_one:
                with suppress(StoreError), self._store.writing() as database:
                    if is_waiting(database, case_ids[0]):
                        add_decision(database, case_ids[0], "", Verdict(Decision.ERROR, (CRASH,)))
            one_by_one = crashed and bool(case_ids)

    def _run(self, batch_size: int) -> tuple[bool, list[int]]:
        """Run a grading process to its end. Return whether it crashed, and the cases that it was grading."""
        case_ids, may_rest = [], False
        for state in self._reports(self._worker, self._store.folder.parent, batch_size):
            self.problem, case_ids = state.get("problem"), state.get("cases", [])
            self.ready = self.problem is None
            if not state.get("idle"):
                self.expect_work()
            elif time.monotonic() >= self._awake_until:
                may_rest = True
                self._end_process()  # The store is the queue, so whatever it has just begun still waits.
        if not may_rest:
            return self._crashed, case_ids
        self.ready = False
        with suppress(StoreError):  # The next process reports what is wrong.
            self._rest()
        return False, []

    def _rest(self) -> None:
        """Return once there is work, or some is expected, or another model is active."""
        store = self._store
        with store.user_errors(), closing(connect(store.path)) as database:
            seen, chosen = None, active_in(database)
            while not self._ending.wait(IDLE_SECONDS) and time.monotonic() >= self._awake_until:
                if (version := data_version(database)) != seen:
                    seen = version
                    if has_work(store) or active_in(database) != chosen:
                        return
