"""List and load the labelled cases on which a clinic can evaluate or retrain a model."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from posterior_pole.clinic.grading.features import refresh_features
from posterior_pole.clinic.records.labels import labels_of
from posterior_pole.clinic.records.signoffs import load_signoffs
from posterior_pole.clinic.records.visits import select_visits
from posterior_pole.clinic.retraining.label_tables import (
    CASES,
    UploadedTable,
    uploaded_table,
    uploaded_tables,
)
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.dataset import CAMERA, FIELD, TABLE, FeatureDataset
from posterior_pole.evaluation.predictions import PREDICTIONS, Predictions, score_unseen, stored_predictions
from posterior_pole.imaging.perceptual_hash import stack
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.summaries import P_MACULA
from posterior_pole.labels.vocabulary import LABELS
from posterior_pole.models.bundle import Model
from posterior_pole.models.pooling import FEATURES

SHIPPED, SIGNED = "shipped", "signed"
_FEATURES = """
    SELECT pooled, flaws, likeness, signature FROM features LEFT JOIN observations USING (case_id)
    JOIN cases c ON c.id = case_id WHERE c.id = ? AND extractor = ?
"""


@dataclass(frozen=True)
class Source:
    key: str
    label: str
    revision: object = None
    """A value that changes whenever the cases do, so that caches are renewed."""


def sources(store: Store) -> list[Source]:
    return [Source(SHIPPED, "Public data sets"), *own_sources(store)]


def has_public_scores(model: Model) -> bool:
    """The public photographs are not shipped, so a model that a clinic retrains cannot be scored on them."""
    return model.folder is not None and (model.folder / PREDICTIONS).exists()


def own_sources(store: Store) -> list[Source]:
    with store.reading() as database:
        revision = tuple(
            database.execute(
                "SELECT count(*), max(signoff_id), (SELECT max(id) FROM amendments), (SELECT max(id) FROM "
                "arrivals WHERE fate = 'mix-up'), (SELECT group_concat(profile) FROM picture_formats) FROM "
                "cases WHERE (patient_id, taken) IN (SELECT patient_id, taken FROM cases WHERE signoff_id)"
            ).fetchone()
        )
    tables = [
        Source(table.folder.name, table.name, (table.folder / CASES / TABLE).stat().st_mtime_ns)
        for table in uploaded_tables(store)
        if table.job.succeeded
    ]
    return [Source(SIGNED, "This clinic's signed cases", revision), *tables]


def dataset_of(store: Store, key: str, grader: FeatureGrader | None = None) -> FeatureDataset:
    """Return a source's cases, with features from this grader's trunk. The default is the shipped model's."""
    grader = grader or FeatureGrader()
    return _signed_cases(store, grader) if key == SIGNED else _table_cases(uploaded_table(store, key), grader)


def scored_on(store: Store, key: str, grader: FeatureGrader) -> Predictions:
    stored = stored_predictions(grader.model) if key == SHIPPED else None
    return stored or score_unseen(dataset_of(store, key, grader), grader)


def _table_cases(uploaded: UploadedTable, grader: FeatureGrader) -> FeatureDataset:
    cases = uploaded.load_dataset()
    # A table without its cameras was embedded before dust was left out.
    if cases.extractor == grader.model.extractor and CAMERA in cases.table:
        return cases
    cases, errors = FeatureDataset.collect(cases.table, Grader(grader.model).embed(cases.table["file"]))
    if not errors:  # Saving would otherwise lose those rows' labels.
        uploaded.save_dataset(cases)
    return replace(cases, unreadable=tuple(map(str, errors)))


def _signed_cases(store: Store, grader: FeatureGrader) -> FeatureDataset:
    """Leave out mix-ups, whose patient is in doubt, and masked cases, whose decision must stay hidden."""
    with store.reading() as database:
        visits = select_visits(
            database, "p.id IN (SELECT patient_id FROM cases WHERE signoff_id IS NOT NULL)"
        )
        days = {case.signoff_id: case.taken for visit in visits for case in visit.cases if case.signoff_id}
        signoffs = load_signoffs(database, days)
        embedded = {case_id for (case_id,) in database.execute("SELECT case_id FROM features")}
    labels = {
        case.id: labels_of(case, visit, signoffs[case.signoff_id])
        for visit in visits
        for case in visit.cases
        if case.signoff_id and case.id in embedded and not (case.mixed_up or case.masked)
    }
    cases = sorted(case for visit in visits for case in visit.cases if labels.get(case.id))
    errors = refresh_features(store, grader, [case.id for case in cases])
    rows, features, flaws, hashes = [], [], [], []
    with store.reading() as database:
        for case in cases:
            stored = database.execute(_FEATURES, [case.id, grader.model.extractor]).fetchone()
            if stored and (shot := case.shot):
                file = store.originals.path(case.file)
                rows.append(
                    {"patient": case.patient.id, "date": case.taken, "case": case.id, "file": file}
                    | {"eye": case.eye or "", CAMERA: stored["signature"]}
                    | {P_MACULA: float(not shot.lacks_macula), FIELD: shot.field or ""}
                    | labels[case.id]
                )
                features.append(np.frombuffer(stored["pooled"], "<f4"))
                flaws.append(Flaws(**json.loads(stored["flaws"])))
                hashes.append(stored["likeness"])
    table = pd.DataFrame(
        rows, columns=["patient", "date", "eye", "case", "file", CAMERA, P_MACULA, FIELD, *LABELS]
    ).assign(split="", source="")
    return FeatureDataset(
        table.astype({"patient": int, **dict.fromkeys(LABELS, float)}),
        torch.from_numpy(np.array(features, np.float32).reshape(-1, FEATURES)),
        flaws,
        stack(hashes),
        extractor=grader.model.extractor,
        unreadable=tuple(f"{case.name}: {errors[case.id].cause}" for case in cases if case.id in errors),
    )
