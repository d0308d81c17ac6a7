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

from posterior_pole.clinic.queue import waiting
from posterior_pole.clinic.store import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.jobs import give_way

if TYPE_CHECKING:
    from posterior_pole.inference.grader import Grader

IDLE_SECONDS, RETRY_SECONDS = 0.1, 5


def grade_waiting(store: Store, grader: "Grader", cases: Mapping[int, Path] | None = None) -> None:
    """Each result is stored as it is ready."""
    from posterior_pole.clinic.readings import save_reading

    cases = waiting(store) if cases is None else cases
    for case_id, outcome in zip(cases, grader.grade_all(cases.values()), strict=True):
        save_reading(store, case_id, outcome, grader)


def _serve(folder: str, at_once: int) -> None:
    from posterior_pole.clinic.readings import keep_model
    from posterior_pole.inference.grader import Grader

    store, grader = Store(folder), Grader()
    keep_model(store, grader.model)
    side = grader.model.card.framing.side
    grader.runtime([np.zeros((side, side, 3), np.uint8)])  # The first pass is slow.
    _report()
    while True:
        if cases := waiting(store, at_once):
            _report(cases=list(cases))
            grade_waiting(store, grader, cases)
            _report()
        elif at_once == 1:
            return  # Whatever crashed is past.
        else:
            time.sleep(IDLE_SECONDS)


def _report(**state: object) -> None:
    print(json.dumps(state), flush=True)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes however the parent ends.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    give_way()
    while True:
        try:
            _serve(sys.argv[1], int(sys.argv[2]))
            break
        except PosteriorPoleError as error:
            _report(problem=str(error))
            time.sleep(RETRY_SECONDS)
