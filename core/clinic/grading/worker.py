"""Grade the cases that wait. The supervisor keeps `serve` going in a background process."""

import json
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from posterior_pole.clinic.grading.active_model import active, model_path
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError

if TYPE_CHECKING:  # The server imports this module, and its first page must not wait for PyTorch.
    from posterior_pole.inference.grader import Grader

IDLE_SECONDS, RETRY_SECONDS = 0.1, 5


def grade_waiting(
    store: Store, grader: "Grader", case_ids: Collection[int] | None = None, chosen: str | None = None
) -> None:
    """Grade these cases, or all that wait, and store each result as soon as it is ready."""
    from posterior_pole.clinic.grading.features import embeddings_for
    from posterior_pole.clinic.grading.results import save_result

    for case_id, embedding in embeddings_for(store, grader, waiting(store) if case_ids is None else case_ids):
        save_result(store, case_id, grader.outcome_of(embedding), grader, chosen)


def serve(home: str, batch_size: str) -> None:
    """Grade whatever arrives, printing a line of JSON for the supervisor before and after each batch.

    With batches of one, which the supervisor asks for after a crash, it returns once nothing waits.
    """
    finished = False
    while not finished:
        try:
            finished = _serve_active_model(Store(home), int(batch_size))
        except PosteriorPoleError as error:
            _report(problem=str(error))
            time.sleep(RETRY_SECONDS)


def _serve_active_model(store: Store, batch_size: int) -> bool:
    """Return True once the work is finished, or False when another model has been activated."""
    from posterior_pole.clinic.grading.stored_models import store_model
    from posterior_pole.inference.grader import Grader

    chosen = active(store)
    grader = Grader(model_path(store, chosen))
    store_model(store, grader.model)
    side = grader.model.card.framing.side
    grader.runtime([np.zeros((side, side, 3), np.uint8)], throughput=True)  # The first pass is slow.
    _report()
    while active(store) == chosen:
        if case_ids := waiting(store, batch_size):
            _report(cases=case_ids)
            grade_waiting(store, grader, case_ids, chosen)
            _report()
        elif batch_size == 1:
            return True
        else:
            time.sleep(IDLE_SECONDS)
    return False


def _report(**state: object) -> None:
    print(json.dumps(state), flush=True)
