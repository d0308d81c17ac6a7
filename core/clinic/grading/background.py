"""Keep a grader going in a background process, whatever crashes it."""

from collections.abc import Callable
from contextlib import suppress

from posterior_pole.clinic.grading.queue import add_decision, is_waiting
from posterior_pole.clinic.grading.worker import serve
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.jobs.service import Service
from posterior_pole.referral.decision import Decision, Verdict

BATCH_SIZE = 32
PAUSE_SECONDS = 5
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
        case_ids = []
        for state in self._reports(self._worker, self._store.folder.parent, batch_size):
            self.problem, case_ids = state.get("problem"), state.get("cases", [])
            self.ready = self.problem is None
        return self._crashed, case_ids
