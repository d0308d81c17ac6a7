"""Run all of a clinic's background work: keep a grader going, and resume interrupted jobs."""

import json
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from posterior_pole.clinic.grading.queue import add_decision, is_waiting
from posterior_pole.clinic.grading.worker import serve
from posterior_pole.clinic.retraining.label_tables import uploaded_tables
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.jobs.process import start_process
from posterior_pole.referral.decision import Decision, Verdict

BATCH_SIZE = 32
PAUSE_SECONDS = 5
CRASH = "reading it crashed the grader; copy or export it again"
STOPPED = "The grader keeps stopping; restart Posterior Pole, and see what its terminal says."


class Supervisor:
    """This grades what arrives in the store, for as long as its `with` block lasts.

    After a crash it goes on file by file, so a file that crashes a decoder costs only itself.
    """

    def __init__(self, store: Store, worker: Callable[[str, str], None] = serve) -> None:
        self.ready = False
        self.problem: str | None = None
        self._store, self._worker = store, worker
        self._process: subprocess.Popen[str] | None = None
        self._ending, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._supervise, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        with suppress(OSError):  # A job's own page offers to try it again.
            for run in runs(self._store):
                run.resume()
            for table in uploaded_tables(self._store):
                table.resume()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ending.set()
            if self._process:
                self._process.kill()
        self._thread.join()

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
        with self._lock:
            if self._ending.is_set():
                return False, []
            self._process = start_process(self._worker, self._store.folder.parent, batch_size, attached=True)
        case_ids = []
        with self._process as process:
            for line in process.stdout or ():
                with suppress(ValueError, AttributeError):  # A decoder may print lines that are not ours.
                    state = json.loads(line)
                    self.problem, case_ids = state.get("problem"), state.get("cases", [])
                    self.ready = self.problem is None
            return process.wait() != 0, case_ids
