"""Erase a patient from what retraining and other background jobs have left in the store."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from posterior_pole.clinic.deletion.traces import Traces
from posterior_pole.clinic.grading.active_model import MODELS
from posterior_pole.clinic.retraining.runs import RUNS
from posterior_pole.clinic.store.database import Store
from posterior_pole.jobs import STATE, Job
from posterior_pole.models.history import LEARNT, TrainingHistory

ERASED_MESSAGE = "It failed. The message was erased, because it named a patient who has been deleted."


def erase_from_training_histories(store: Store, perceptual_hashes: NDArray[np.uint8]) -> None:
    """Remove these pictures' hashes from each model's list of what it learnt from. Its weights stay."""
    erased = set(map(bytes, perceptual_hashes))
    for file in [*store.folder.glob(f"{RUNS}/*/*/{LEARNT}"), *store.folder.glob(f"{MODELS}/*/*/{LEARNT}")]:
        history = TrainingHistory.load(file.parent)
        kept = np.array([bytes(row) not in erased for row in history.learnt], bool)
        if not kept.all():
            replace(history, learnt=history.learnt[kept]).save(file.parent)


def erase_from_job_messages(store: Store, traces: Traces) -> None:
    """Erase the reason for a job's failure if it quotes the patient, as part of a file name or a row."""
    for file in store.folder.rglob(STATE):
        job = Job(file.parent)
        if (state := job.written()) and traces.distinctive.appear_in(state.trouble):
            job.write(replace(state, trouble=ERASED_MESSAGE))
