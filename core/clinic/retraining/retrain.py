"""Learn from signed cases and uploaded tables, and never from a model's own guesses."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_pole.clinic.grading.active_model import active, model_path
from posterior_pole.clinic.grading.threshold_versions import as_applied
from posterior_pole.clinic.retraining.datasets import SIGNED, dataset_of, verification_bias
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import numbered, score, unseen_patients
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.jobs import JobProcess
from posterior_pole.labels.splits import VAL_EVERY, patients, with_splits
from posterior_pole.models.history import Point, TrainingHistory
from posterior_pole.options import Method, Recipe
from posterior_pole.training.retrain.comparison import compare
from posterior_pole.training.retrain.pipeline import retrain
from posterior_pole.training.retrain.update_heads import Update


def training_dataset(store: Store, keys: Sequence[str]) -> FeatureDataset:
    """A patient who is held out stays so, which lets each retrained model be compared with the next."""

    def split(key: str) -> FeatureDataset:
        cases = dataset_of(store, key)
        table = cases.table
        if key == SIGNED:
            table = table.assign(
                split=np.where(table["patient"] % VAL_EVERY == 0, "val", "train"), source="clinic"
            )
        table = with_splits(table.astype({"patient": str}))
        table = table.assign(
            source=table["source"].where(table["source"] != "", f"table {keys.index(key) + 1}")
        )
        return replace(cases, table=table)

    first, *rest = map(split, sorted(keys, key=lambda key: key != SIGNED))
    for more in rest:  # A patient who is in two sources counts once, as the first has them.
        patient = patients(more.table)
        first += more.where(
            ~patient.isin(
                patient[TrainingHistory(first.perceptual_hashes, {}).was_trained_on(more.perceptual_hashes)]
            )
        )
    return first


def learn(
    store: Store,
    keys: Sequence[str],
    recipe: Recipe,
    settings: dict[str, Any],
    output: Path,
    work: JobProcess,
) -> None:
    """Always from the shipped model, so that no case counts twice; the one to beat is the active one."""
    cases, shipped, old = (
        training_dataset(store, keys),
        FeatureGrader(),
        FeatureGrader(model_path(store, active(store))),
    )
    old = shipped if old.network_predictor else old
    old = as_applied(store, old)
    caveat = " ".join(filter(None, (verification_bias(store, key) for key in keys)))

    def watch(curve: list[Point]) -> None:
        work.tell(curve=list(curve))

    if recipe is Recipe.HEADS:
        update = replace(Update(**settings), method=Method(settings.get("method") or old.method))
        _, comparison = retrain(cases, shipped, old, update, output, work.track, watch)
    else:
        from posterior_pole.training.papers.pipeline import train_paper
        from posterior_pole.training.papers.trainer import PAPERS

        plan = replace(PAPERS[recipe], **settings)
        _, val, _ = train_paper("These cases", cases.table, plan, output, track=work.track, watch=watch)
        new = FeatureGrader(output)
        val = unseen_patients(unseen_patients(numbered(val), old.model.history), new.model.history)
        promise = "Its thresholds were set on these same patients, which flatters it. No guarantee holds."
        comparison = compare(
            old.name, (score(val, old), old.policy), (score(val, new), new.policy), (recipe.task,), promise
        )
    replace(comparison, thresholds=caveat or comparison.thresholds).save(output)
