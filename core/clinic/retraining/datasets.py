"""List and load the labelled cases on which a clinic can evaluate or retrain a model."""

import json
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import torch

from posterior_pole.clinic.grading.features import refresh_features
from posterior_pole.clinic.records.cases import Case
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
_EMBEDDED = """
    SELECT case_id, flaws, likeness, signature FROM cases c JOIN features ON c.id = case_id
    LEFT JOIN observations USING (case_id) WHERE signoff_id IS NOT NULL AND extractor = ?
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
    if key == SIGNED:
        return with_features(store, signed_cases(store, grader))
    return _table_cases(uploaded_table(store, key), grader)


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


def signed_cases(store: Store, grader: FeatureGrader) -> FeatureDataset:
    """Return the labelled cases with their features renewed but not read, which `with_features` does."""
    labelled = _labelled_cases(store)
    errors = refresh_features(store, grader, [case.id for case, _ in labelled])
    with store.reading() as database:
        embedded = {row[0]: row for row in database.execute(_EMBEDDED, [grader.model.extractor])}
    kept = [
        (case, shot, labels, embedded[case.id])
        for case, labels in labelled
        if case.id in embedded and (shot := case.shot)
    ]
    details = pd.DataFrame(
        [
            (
                *(case.patient.id, case.taken, case.eye or "", case.id, store.originals.path(case.file)),
                *(stored["signature"], float(not shot.lacks_macula), shot.field or ""),
            )
            for case, shot, _, stored in kept
        ],
        columns=["patient", "date", "eye", "case", "file", CAMERA, P_MACULA, FIELD],
    )
    answers = pd.DataFrame([labels for _, _, labels, _ in kept], columns=list(LABELS), dtype=float)
    return FeatureDataset(
        details.astype({"patient": int}).join(answers).assign(split="", source=""),
        torch.empty(len(kept), 0),
        [_flaws(stored["flaws"]) for *_, stored in kept],
        stack([stored["likeness"] for *_, stored in kept]),
        extractor=grader.model.extractor,
        unreadable=tuple(
            f"{case.name}: {errors[case.id].cause}" for case, _ in labelled if case.id in errors
        ),
    )


def with_features(store: Store, cases: FeatureDataset) -> FeatureDataset:
    """Read the features of signed cases, and leave out any that has been deleted meanwhile."""
    features, found = np.empty((len(cases.table), FEATURES), np.float32), np.zeros(len(cases.table), bool)
    with store.reading() as database:
        for row, case_id in enumerate(cases.table["case"].tolist()):
            for (pooled,) in database.execute("SELECT pooled FROM features WHERE case_id = ?", [case_id]):
                features[row], found[row] = np.frombuffer(pooled, "<f4"), True
    return replace(cases, features=torch.from_numpy(features)).where(found)


def _labelled_cases(store: Store) -> list[tuple[Case, dict[str, int | None]]]:
    """Leave out mix-ups, whose patient is in doubt, and masked cases, whose decision must stay hidden."""
    with store.reading() as database:
        visits = select_visits(
            database, "p.id IN (SELECT patient_id FROM cases WHERE signoff_id IS NOT NULL)"
        )
        # A visit that was signed as it now stands holds its photographs' one sign-off already.
        signoffs = {
            signoff.id: signoff
            for visit in visits
            if (signoff := visit.signoff)
            and visit.signed
            and not signoff.per_photograph
            and all(case.signoff_id == signoff.id for case in visit.cases)
        }
        signed = [
            (case, case.signoff_id, visit) for visit in visits for case in visit.cases if case.signoff_id
        ]
        signoffs |= load_signoffs(database, {id: case.taken for case, id, _ in signed if id not in signoffs})
        embedded = {case_id for (case_id,) in database.execute("SELECT case_id FROM features")}
    return [
        (case, labels)
        for case, id, visit in sorted(signed, key=lambda one: one[0].id)
        if case.id in embedded
        and not (case.mixed_up or case.masked)
        and (labels := labels_of(case, visit, signoffs[id]))
    ]


@cache
def _flaws(stored: str) -> Flaws:
    return Flaws(**json.loads(stored))
