"""Measure in the background how a model copes with noise added to a clinic's own photographs."""

from pathlib import Path

from posterior_pole.clinic.retraining.datasets import SHIPPED, SIGNED, scored_on
from posterior_pole.clinic.retraining.label_tables import uploaded_table
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.robustness import Experiments, under_noise
from posterior_pole.inference.grader import Grader
from posterior_pole.jobs import Job, JobProcess
from posterior_pole.models.bundle import Model
from posterior_pole.options import NOISY_PICTURES


def noise_job(store: Store, key: str, model: Model) -> Job:
    parent = store.folder if key == SIGNED else uploaded_table(store, key).folder
    return Job(parent / "noise" / model.version)


def start_noise(store: Store, key: str, model: Model) -> None:
    noise_job(store, key, model).start(measure_noise, store.folder.parent, key, model.folder)


def experiments_on(store: Store, key: str, model: Model) -> Experiments:
    """Only the public data has lesion masks, so its result for the heat maps is shown for every source."""
    shipped = Experiments.load(model.folder)
    if key == SHIPPED:
        return shipped
    return Experiments(Experiments.load(noise_job(store, key, model).folder).noise, shipped.pointing)


def measure_noise(work: JobProcess, home: str, key: str, model: str) -> None:
    grader = Grader(Path(model))
    noise = under_noise(scored_on(Store(home), key, grader), grader, NOISY_PICTURES, work.track)
    Experiments(noise).save(work.job.folder)
