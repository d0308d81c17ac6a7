"""Keep a grading process going. A file that crashes a decoder then costs that file alone."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Self

from posterior_pole.clinic.grading.queue import add_decision, is_waiting
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.referral.decision import Decision, Verdict

AT_ONCE = 32
PAUSE_SECONDS = 5
CRASH = "reading it crashed the grader; copy or export it again"
STOPPED = "The grader keeps stopping; restart Posterior Pole, and see what its terminal says."


class GradingSupervisor:
    """Grades what arrives in the store, for as long as its `with` block lasts."""

    def __init__(self, store: Store, module: str = "posterior_pole.clinic.grading.worker") -> None:
        self.ready = False
        self.problem: str | None = None
        self._store, self._module = store, module
        self._process: subprocess.Popen[str] | None = None
        self._ending, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._supervise, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ending.set()
            if self._process:
                self._process.kill()
        self._thread.join()

    def _supervise(self) -> None:
        singly = False
        while True:
            crashed, in_hand = self._run(1 if singly else AT_ONCE)
            if self._ending.is_set():
                return
            if crashed and not in_hand:
                self.problem = STOPPED
                self._ending.wait(PAUSE_SECONDS)
            elif crashed and singly:
                with suppress(StoreError), self._store.writing() as database:
                    if is_waiting(database, in_hand[0]):
                        add_decision(database, in_hand[0], "", Verdict(Decision.ERROR, (CRASH,)))
            singly = crashed and bool(in_hand)

    def _run(self, at_once: int) -> tuple[bool, list[int]]:
        """Whether the process crashed, and the cases that it had in hand."""
        command = [sys.executable, "-P", "-m", self._module, str(self._store.folder.parent), str(at_once)]
        with self._lock:
            if self._ending.is_set():
                return False, []
            pipe = subprocess.PIPE  # In a group of its own, Ctrl+C does not make it print a traceback.
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, process_group=0)
        in_hand = []
        with self._process as process:
            for line in process.stdout or ():
                with suppress(ValueError, AttributeError):  # A decoder's own chatter.
                    state = json.loads(line)
                    self.problem, in_hand = state.get("problem"), state.get("cases", [])
                    self.ready = self.problem is None
            return process.wait() != 0, in_hand
