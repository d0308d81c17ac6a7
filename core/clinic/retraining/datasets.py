"""The labelled cases that the dashboard can judge a model on. Run as a module, this adds noise to some."""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.retraining.label_tables import CASES, uploaded_table, uploaded_tables
from posterior_pole.clinic.review.agreement import Share
from posterior_pole.clinic.review.signoff import all_signoffs, labels_of
from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import write_atomically
from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import PREDICTIONS, Predictions, score_unseen, stored_predictions
from posterior_pole.evaluation.robustness import (
    EXPERIMENTS,
    EXPERIMENTS_JSON,
    Experiments,
    stored_experiments,
    under_noise,
)
from posterior_pole.imaging.perceptual_hash import stack
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.grader import Grader
from posterior_pole.jobs import Job, JobProcess
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.bundle import Model
from posterior_pole.models.pooling import FEATURES
from posterior_pole.options import NOISY_PICTURES
from posterior_pole.referral.condition import Condition

SHIPPED, SIGNED = "shipped", "signed"
LEAST_REVIEWED = 0.9
_SIGNED = "SELECT count(signoff_id), count(*) FROM cases WHERE"


@dataclass(frozen=True)
class Source:
    key: str
    label: str
    revision: object = None
    """Changes with its cases."""


def sources(store: Store, model: Model) -> list[Source]:
    kept = model.folder and (model.folder / PREDICTIONS).exists()
    return [Source(SHIPPED, "Public data sets")] * bool(kept) + own_sources(store)


def own_sources(store: Store) -> list[Source]:
    with store.reading() as database:
        revision = tuple(
            database.execute(
                "SELECT count(*), max(signoff_id), (SELECT max(id) FROM amendments), (SELECT max(id) FROM "
                "arrivals WHERE fate = 'mix-up') FROM cases WHERE signoff_id IS NOT NULL"
            ).fetchone()
        )
    tables = [
        Source(table.folder.name, table.name) for table in uploaded_tables(store) if table.job.succeeded
    ]
    return [Source(SIGNED, "This clinic's signed cases", revision), *tables]


def dataset_of(store: Store, key: str) -> FeatureDataset:
    if key == SIGNED:
        return signed_dataset(store)
    uploaded = uploaded_table(store, key)
    cases = FeatureDataset.load(uploaded.folder / CASES)
    return replace(cases, table=cases.table.assign(file=cases.table["file"].map(uploaded.locate)))


def scored_on(store: Store, key: str, feature_grader: FeatureGrader) -> Predictions:
    kept = stored_predictions(feature_grader.model) if key == SHIPPED else None
    return kept or score_unseen(dataset_of(store, key), feature_grader)


def signed_dataset(store: Store) -> FeatureDataset:
    """Labelled by their latest sign-off. A mixed-up photograph is left out, since its patient is in doubt."""
    rows, features, flaws, perceptual_hashes = [], [], [], []
    with store.reading() as database:
        signed = all_signoffs(database)
        for case in select_cases(database, "c.signoff_id IS NOT NULL"):
            kept = database.execute(
                "SELECT pooled, flaws, likeness FROM features WHERE case_id = ?", [case.id]
            ).fetchone()
            if kept and not case.mixed_up:
                where = {
                    "patient": case.patient.id,
                    "date": case.taken,
                    "case": case.id,
                    "file": store.originals.path(case.file),
                }
                rows.append(where | labels_of(signed[case.id][-1].clinician_grade))
                features.append(np.frombuffer(kept["pooled"], "<f4"))
                flaws.append(Flaws(**json.loads(kept["flaws"])))
                perceptual_hashes.append(kept["likeness"])
    table = pd.DataFrame(rows, columns=["patient", "date", "case", "file", *LABELS]).assign(
        split="", source=""
    )
    table = table.astype({"patient": int, **dict.fromkeys(LABELS, float)})
    return FeatureDataset(
        table,
        torch.from_numpy(np.array(features, np.float32).reshape(-1, FEATURES)),
        flaws,
        stack(perceptual_hashes),
    )


def verification_bias(store: Store, key: str, condition: Condition = Condition.RETINOPATHY) -> str:
    """Why figures on these cases flatter the model, or nothing."""
    if key != SIGNED:
        return ""
    # The second holds whatever thresholds have been applied since.
    queries = {
        "photographs that the model called routine are signed": (
            f"{_SIGNED} id IN (SELECT case_id FROM readings WHERE decision = 'routine')"
        ),
        "graded photographs are signed": f"{_SIGNED} id IN (SELECT case_id FROM features)",
    }
    if condition is Condition.CATARACT:
        queries["sign-offs say whether there is cataract"] = (
            "SELECT count(cataract), count(*) FROM cases JOIN signoffs s ON s.id = signoff_id WHERE outcome "
            "!= 'not_fundus'"
        )
    with store.reading() as database:
        shares = {words: Share(*database.execute(query).fetchone()) for words, query in queries.items()}
    for words, share in shares.items():
        if share.count < LEAST_REVIEWED * share.of:
            return (
                f"Only {share} of the {words}. The model's misses may be among the rest, so these figures "
                f"flatter it, and no guarantee is given under {LEAST_REVIEWED:.0%}."
            )
    return ""


def require_reviewed(store: Store, key: str, condition: Condition = Condition.RETINOPATHY) -> None:
    if complaint := verification_bias(store, key, condition):
        raise TooFewError(complaint)


def noise_job(store: Store, key: str, model: Model) -> Job:
    parent = store.folder / "noise" if key == SIGNED else uploaded_table(store, key).folder / "noise"
    return Job(parent / model.version)


def start_noise(store: Store, key: str, model: Model) -> None:
    noise_job(store, key, model).start(__name__, store.folder.parent, key, model.folder)


def experiments_on(store: Store, key: str, model: Model) -> Experiments:
    """Only the shipped data has lesion masks, so its figure for the maps stands for all."""
    shipped = stored_experiments(model.folder)
    return (
        shipped
        if key == SHIPPED
        else Experiments(stored_experiments(noise_job(store, key, model).folder).noise, shipped.pointing)
    )


def _add_noise(work: JobProcess, home: str, key: str, model: str) -> None:
    grader = Grader(Path(model))
    noise = under_noise(scored_on(Store(home), key, grader), grader, NOISY_PICTURES, work.track)
    write_atomically(work.job.folder / EXPERIMENTS, EXPERIMENTS_JSON.dump_json(Experiments(noise)))


if __name__ == "__main__":
    work = JobProcess(sys.argv[1])
    work.do(lambda: _add_noise(work, *sys.argv[2:]))
