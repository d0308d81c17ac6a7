"""Score a source by the one method with which a model grades, and use the scores that are stored already."""

import hashlib
import io
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.json

from posterior_pole.clinic.retraining.datasets import (
    SHIPPED,
    SIGNED,
    dataset_of,
    scored_on,
    signed_cases,
    with_features,
)
from posterior_pole.clinic.retraining.label_tables import CASES, uploaded_table
from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import staged
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import Predictions, numbered, score, unseen_patients
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.summaries import P_GRADES, P_MACULA, inputs_of_many
from posterior_pole.jobs.memory import collector_paused

# A result counts only while the features from which it was made are still the case's own.
_RESULTS = """
    SELECT case_id, CAST(evidence AS BLOB), mean FROM posteriors WHERE id IN (
        SELECT max(p.id) FROM cases c JOIN posteriors p ON p.case_id = c.id AND p.model = ?
            AND p.dust_profile IS c.dust_profile AND p.precision IS c.precision
        WHERE c.signoff_id IS NOT NULL GROUP BY c.id)
"""


@collector_paused()
def scores_on(store: Store, key: str, grader: FeatureGrader) -> Predictions:
    """Return a scored table with the grades' probabilities and all that a decision rests on."""
    if key == SHIPPED:
        return scored_on(store, key, grader)
    everyone = signed_cases(store, grader) if key == SIGNED else dataset_of(store, key, grader)
    cases = unseen_patients(numbered(everyone), grader.model.history)
    if key == SIGNED:
        table = _signed_scores(store, cases, grader)
    else:
        table = _table_scores(uploaded_table(store, key).folder / CASES, cases, grader)
    learnt = len(everyone.table) - len(table)
    return Predictions({grader.method: table}, learnt, everyone.unreadable, grader.draws)


def _signed_scores(store: Store, cases: FeatureDataset, grader: FeatureGrader) -> pd.DataFrame:
    """Read the results that this model gave, and score the cases that another model or release graded."""
    no_cases = score(with_features(store, cases.where(np.zeros(len(cases.table), bool))), grader)
    columns = {
        name: f"p_{name}" if f"p_{name}" in no_cases else name for name in inputs_of_many(no_cases).flat()
    }
    wanted = [name for name in (*P_GRADES, *columns.values()) if name in no_cases and name not in cases.table]
    results = _stored_results(store, grader).rename(columns=columns).reindex(columns=wanted).dropna()
    is_stored = cases.table["case"].isin(results.index)
    stored = cases.table[is_stored].join(results, on="case").astype(no_cases[wanted].dtypes.to_dict())
    return pd.concat([stored, score(with_features(store, cases.where(~is_stored)), grader)]).sort_index()


def _stored_results(store: Store, grader: FeatureGrader) -> pd.DataFrame:
    """Return the decision's inputs and the grades' probabilities of each signed case, by its id."""
    with store.reading() as database:
        rows = database.execute(_RESULTS, [grader.key]).fetchall()
    if not rows:
        return pd.DataFrame()
    case_ids, inputs, means = zip(*rows, strict=True)
    table = pyarrow.json.read_json(io.BytesIO(b"\n".join(inputs))).to_pandas()
    table[P_GRADES] = np.array(json.loads(f"[{','.join(means)}]"))
    return pd.DataFrame(table.set_axis(case_ids))


def _table_scores(folder: Path, cases: FeatureDataset, grader: FeatureGrader) -> pd.DataFrame:
    """Keep the scores beside the features. That folder is replaced whole when its rows change."""
    name = hashlib.sha256(f"{grader.key} {grader.draws}".encode() + cases.perceptual_hashes.tobytes())
    file = folder / f"scores-{name.hexdigest()[:16]}.parquet"
    with suppress(OSError, ValueError):
        kept = pd.read_parquet(file)
        return cases.table.assign(**{column: kept[column].to_numpy() for column in kept.columns})
    table = score(cases, grader)
    scores = table.drop(columns=cases.table.columns.difference([P_MACULA]))  # Scoring fills that one's gaps.
    with suppress(OSError), staged(scores.to_parquet(), folder) as place:
        place(file)
    return table
