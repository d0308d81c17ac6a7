"""Measure a model on photographs with added noise, and store the results of such experiments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from pydantic_core import to_json

from posterior_pole.disk import write_atomically
from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.classification import LabelledPredictions, macro_average, per_class
from posterior_pole.evaluation.cohorts import cataract_or_normal, graded_for_experiments
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import unweighted
from posterior_pole.evaluation.pointing import Pointing
from posterior_pole.evaluation.predictions import LABEL_COLUMNS, Predictions, score
from posterior_pole.evaluation.screening import CLEARED, POSITIVE, Population
from posterior_pole.evaluation.under_damage import DamageResults
from posterior_pole.imaging.degrade import add_noise
from posterior_pole.imaging.framing import frame
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.options import Method
from posterior_pole.progress import Track, untracked
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy

SIGMAS = (0, 5, 10, 20, 40)
"""The standard deviations of the noise, in grey levels."""
EXPERIMENTS = "experiments.json"


@dataclass(frozen=True)
class UnderNoise:
    method: Method
    sigma: float
    cases: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    """Precision, recall and F1 are averaged over the grades that are present."""
    auc: float | None
    entropy: float
    cleared: float
    missed: int
    referable: int
    """For a network of cataract alone, these last two count cataracts, and so do the figures above."""


@dataclass(frozen=True)
class Experiments:
    noise: dict[str, list[UnderNoise]] = field(default_factory=dict)
    """The results under noise, by group of cases."""
    pointing: Pointing | None = None
    damage: DamageResults = field(default_factory=DamageResults)

    def save(self, folder: Path) -> None:
        write_atomically(folder / EXPERIMENTS, to_json(self) + b"\n")

    @classmethod
    def load(cls, folder: Path | None) -> Self:
        if folder is None or not (folder / EXPERIMENTS).exists():
            return cls()
        return TypeAdapter(cls).validate_json((folder / EXPERIMENTS).read_bytes())


def under_noise(
    scored: Predictions, grader: Grader, limit: int, track: Track = untracked
) -> dict[str, list[UnderNoise]]:
    """Evaluate up to `limit` labelled photographs, with Gaussian noise added after framing."""
    task = grader.model.card.own_tasks[0]
    rows = _sample(graded_for_experiments(scored.rows, task), task, limit)[[*LABEL_COLUMNS, "file"]]
    if rows.empty:
        return {}
    table = rows.loc[rows.index.repeat(len(SIGMAS))].assign(sigma=np.tile(SIGMAS, len(rows)))
    cases, _ = FeatureDataset.collect(
        table,
        track(_noisy(rows["file"], grader), total=len(table), description="Adding noise"),
        grader.predictor,
    )
    found: dict[str, list[UnderNoise]] = {}
    for method in scored.tables:
        feature_grader = grader.using(method)
        predictions = score(cases, feature_grader)
        for group, within in scored.groups().items():
            for sigma, part in predictions[within[predictions.index].to_numpy()].groupby("sigma"):
                found.setdefault(group, []).append(
                    _summary(part, task, method, float(str(sigma)), feature_grader.policy)
                )
    return found


def _sample(pool: pd.DataFrame, task: str, limit: int) -> pd.DataFrame:
    """Cataract is rare, so its sample has as many cataracts as normal eyes, as far as there are enough."""
    if task != "cataract":
        return pool.sample(min(limit, len(pool)), random_state=0)
    return pool[cataract_or_normal(pool)].sample(frac=1, random_state=0).groupby(task).head((limit + 1) // 2)


def _noisy(files: pd.Series[str], grader: Grader) -> Iterator[Embedding | UnreadableFileError]:
    def copies_of(row: int) -> Sequence[Embedding | UnreadableFileError]:
        try:
            framed, random = frame(files.iloc[row], grader.model.card.framing), np.random.default_rng(row)
        except UnreadableFileError as error:
            return [error] * len(SIGMAS)
        copies = [replace(framed, pixels=add_noise(framed.pixels, sigma, random)) for sigma in SIGMAS]
        return grader.embed_frames(copies, throughput=True)

    return chain.from_iterable(prefetch(copies_of, range(len(files)), cores(), most=2 * cores()))


def _summary(part: pd.DataFrame, task: str, method: Method, sigma: float, policy: Policy) -> UnderNoise:
    predictions = LabelledPredictions.of_task(part, task)
    population = Population(part, Condition.CATARACT if task == "cataract" else Condition.RETINOPATHY)
    classes = per_class(predictions)
    accuracy, auc = (unweighted(predictions.metrics[name], len(part)) for name in ("accuracy", "auc"))
    cleared, diseased = population.outcomes(policy) == CLEARED, population.truth >= POSITIVE
    precision, recall, f1 = (macro_average(classes, name) for name in ("precision", "recall", "f1"))
    return UnderNoise(
        method,
        sigma,
        len(part),
        accuracy,
        precision,
        recall,
        f1,
        auc,
        float(predictions.uncertainty["entropy"].mean()),
        float(cleared.mean()),
        int(cleared[diseased].sum()),
        int(diseased.sum()),
    )
