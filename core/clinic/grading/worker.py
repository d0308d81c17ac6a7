"""Grade the cases that wait. Run as a module, this is the process that `Background` keeps going."""

import json
import os
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from posterior_pole.clinic.grading.active_model import active, model_path
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.jobs import lower_priority
from posterior_pole.logs import redact_logs

if TYPE_CHECKING:
    from posterior_pole.inference.grader import Grader

IDLE_SECONDS, RETRY_SECONDS = 0.1, 5


def grade_waiting(
    store: Store, grader: "Grader", cases: Mapping[int, Path] | None = None, chosen: str | None = None
) -> None:
    """Each result is stored as it is ready."""
    from posterior_pole.clinic.grading.results import save_result

    cases = waiting(store) if cases is None else cases
    for case_id, outcome in zip(cases, grader.grade_all(cases.values()), strict=True):
        save_result(store, case_id, outcome, grader, chosen)


def _serve(folder: str, at_once: int) -> bool:
    """True when another model has been activated."""
    from posterior_pole.clinic.grading.results import store_model
    from posterior_pole.inference.grader import Grader

    store = Store(folder)
    chosen = active(store)
    grader = Grader(model_path(store, chosen))
    store_model(store, grader.model)
    side = grader.model.card.framing.side
    grader.runtime([np.zeros((side, side, 3), np.uint8)], throughput=True)  # The first pass is slow.
    _report()
    while active(store) == chosen:
        if cases := waiting(store, at_once):
            _report(cases=list(cases))
            grade_waiting(store, grader, cases, chosen)
            _report()
        elif at_once == 1:
            return False  # Whatever crashed is past.
        else:
            time.sleep(IDLE_SECONDS)
    return True


def _report(**state: object) -> None:
    print(json.dumps(state), flush=True)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes however the parent ends.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    redact_logs()
    lower_priority()
    while True:
        try:
            if not _serve(sys.argv[1], int(sys.argv[2])):
                break
        except PosteriorPoleError as error:
            _report(problem=str(error))
            time.sleep(RETRY_SECONDS)
