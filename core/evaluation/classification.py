"""Evaluate a classifier of the five grades or of cataract. Field names are evidence.json's keys."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sklearn.metrics import roc_curve

from posterior_pole.evaluation import metrics
from posterior_pole.evaluation.cohorts import cataract_or_normal
from posterior_pole.evaluation.intervals import Estimate, bootstrap
from posterior_pole.evaluation.metrics import Classes, auc, nan_to_none, ratio
from posterior_pole.inference import uncertainty as measures
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.policy import MEASURES
from posterior_pole.terms import GRADES, REFERABLE_FROM

RETAINED = np.linspace(0.3, 1, 15).round(2)
UNCERTAINTY_BINS = 20
MAX_ROC_POINTS, FINE_ROC_POINTS = 120, 400

Series = list[float | None]


@dataclass(frozen=True, eq=False)
class LabelledPredictions:
    """The labels and predictions of the cases that have a label, row for row."""

    names: tuple[str, ...]
    positive_from: int
    truth: Classes
    probabilities: Floats
    uncertainty: dict[str, Floats]
    width: Floats
    patients: Classes

    @classmethod
    def of_task(cls, scored: pd.DataFrame, task: str) -> Self:
        return cls.of_cataract(scored) if task == "cataract" else cls.of_grades(scored)

    @classmethod
    def of_grades(cls, scored: pd.DataFrame) -> Self:
        rows = scored[scored["dr_grade"].notna()]
        uncertainty: dict[str, Floats] = {name: rows[name].to_numpy(float) for name in MEASURES}
        uncertainty["aleatoric"] = uncertainty["entropy"] - uncertainty["epistemic"]
        truth, width = rows["dr_grade"].to_numpy(int), rows["grade_width"].to_numpy(float)
        probabilities = rows[P_GRADES].to_numpy(float)
        return cls(
            GRADES, REFERABLE_FROM, truth, probabilities, uncertainty, width, rows["patient"].to_numpy()
        )

    @classmethod
    def of_cataract(cls, scored: pd.DataFrame) -> Self:
        rows = scored[scored["cataract"].notna()]
        both = np.stack([1 - rows["p_cataract"], rows["p_cataract"]], axis=1).astype(float)
        uncertainty = {
            "entropy": measures.entropy(both[:, None]),
            "deviation": rows["cataract_deviation"].to_numpy(float),
        }
        truth, width = rows["cataract"].to_numpy(int), rows["cataract_width"].to_numpy(float)
        return cls(
            ("No cataract", "Cataract"), 1, truth, both, uncertainty, width, rows["patient"].to_numpy()
        )

    @property
    def correct(self) -> NDArray[np.bool_]:
        return np.asarray(self.probabilities.argmax(axis=1) == self.truth)

    @property
    def metrics(self) -> dict[str, metrics.Metric]:
        return metrics.metrics_of(self.truth, self.probabilities, self.positive_from)


class Question(StrEnum):
    """This is what a classifier is asked, and of which eyes."""

    GRADE = "Retinopathy grade"
    CATARACT_OR_NORMAL = "Cataract, against normal eyes"
    CATARACT = "Cataract, among all eyes"

    @property
    def task(self) -> str:
        return "dr_grade" if self is Question.GRADE else "cataract"

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[
            cataract_or_normal(table) if self is Question.CATARACT_OR_NORMAL else table[self.task].notna()
        ]

    def predictions(self, scored: pd.DataFrame) -> LabelledPredictions:
        return LabelledPredictions.of_task(self.rows(scored), self.task)


class Roc(BaseModel, frozen=True):
    fpr: list[float] = Field(serialization_alias="false_alarms")
    tpr: list[float] = Field(serialization_alias="caught")


@dataclass(frozen=True)
class PerClass:
    name: str
    cases: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    entropy: float | None
    deviation: float | None
    chosen: Series
    """This class's row of the normalised confusion matrix."""
    posterior: Series
    """The mean posterior of this class's cases."""
    roc: Roc | None


@dataclass(frozen=True)
class Retention:
    """Accuracy and AUC on the most certain share of the cases, for each share in `retained`."""

    retained: list[float]
    accuracy: Series
    auc: Series
    best_accuracy: Series
    best_auc: Series
    """The best values are an oracle's, which knows the labels and sets the largest errors aside first."""


@dataclass(frozen=True)
class Histograms:
    edges: list[float]
    right: list[int]
    wrong: list[int]


@dataclass(frozen=True)
class Classification:
    cases: int
    patients: int
    scores: dict[str, Estimate]
    classes: list[PerClass]
    confidence: Series
    observed: Series
    """The reliability diagram: the share that was right in each bin of confidence."""
    bin_counts: list[int]
    roc: Roc | None
    """This is the ROC curve for referable retinopathy, or for cataract."""
    entropies: Histograms
    mean_uncertainty: dict[str, float | None]
    finds_errors: dict[str, float | None]
    """Each uncertainty measure's AUC for telling wrong predictions from right ones."""
    width_when_right: float | None
    width_when_wrong: float | None
    retention: Retention


def classify(predictions: LabelledPredictions) -> Classification | None:
    """Return every figure of the predictions, or None if no case has a label."""
    if not len(predictions.truth):
        return None
    right, bins = predictions.correct, metrics.confidence_bins(predictions.probabilities)
    in_bins, first = partial(np.bincount, bins, minlength=metrics.CALIBRATION_BINS), predictions.positive_from
    return Classification(
        cases=len(right),
        patients=len(np.unique(predictions.patients)),
        scores=bootstrap(predictions.metrics | _rates(predictions), predictions.patients),
        classes=per_class(predictions),
        confidence=_series(ratio(in_bins(predictions.probabilities.max(axis=1)), in_bins())),
        observed=_series(ratio(in_bins(right), in_bins())),
        bin_counts=in_bins().tolist(),
        roc=roc(
            predictions.truth >= first, predictions.probabilities[:, first:].sum(axis=1), FINE_ROC_POINTS
        ),
        entropies=histograms(predictions, "entropy"),
        mean_uncertainty={name: _mean(values) for name, values in predictions.uncertainty.items()},
        finds_errors={
            name: auc(~right, values) if np.ptp(values) > 1e-9 else None
            for name, values in predictions.uncertainty.items()
        },
        width_when_right=_mean(predictions.width[right]),
        width_when_wrong=_mean(predictions.width[~right]),
        retention=retention(predictions, "entropy"),
    )


def _rates(predictions: LabelledPredictions) -> dict[str, metrics.Metric]:
    """Return the scores that only a classifier of two classes has."""
    if len(predictions.names) != 2:
        return {}

    def recall(of: int, weights: Floats) -> Floats:
        return metrics.mean(predictions.correct, weights * (predictions.truth == of))

    return {
        "balanced_accuracy": lambda weights: (recall(0, weights) + recall(1, weights)) / 2,
        "sensitivity": partial(recall, 1),
        "specificity": partial(recall, 0),
    }


def per_class(predictions: LabelledPredictions) -> list[PerClass]:
    truth, probabilities = predictions.truth, predictions.probabilities
    weights = np.ones((1, len(truth)))
    matrix = metrics.confusion(truth, probabilities.argmax(axis=1), len(predictions.names), weights)[0]
    classes = []
    for index, name in enumerate(predictions.names):
        rows = truth == index
        hits, actual, predicted = matrix[index, index], matrix[index].sum(), matrix[:, index].sum()
        classes.append(
            PerClass(
                name=name,
                cases=int(actual),
                precision=nan_to_none(ratio(hits, predicted)),
                recall=nan_to_none(ratio(hits, actual)),
                f1=nan_to_none(ratio(2 * hits, actual + predicted)),
                auc=auc(rows, probabilities[:, index]),
                entropy=_mean(predictions.uncertainty["entropy"][rows]),
                deviation=_mean(predictions.uncertainty["deviation"][rows]),
                chosen=_series(ratio(matrix[index], actual)),
                posterior=_series(ratio(probabilities[rows].sum(axis=0), actual)),
                roc=roc(rows, probabilities[:, index]),
            )
        )
    return classes


def macro_average(classes: list[PerClass], name: str) -> float | None:
    """Average a figure over the classes that have cases. A class that is never predicted has precision 0."""
    return _mean(np.array([getattr(row, name) or 0 for row in classes if row.cases], float))


def roc(positive: NDArray[np.bool_], score: Floats, points: int = MAX_ROC_POINTS) -> Roc | None:
    """Return the ROC curve, thinned to the points that a screen can show."""
    if positive.all() or not positive.any():
        return None
    fpr, tpr, _ = roc_curve(positive, score)
    kept = np.unique(np.searchsorted(fpr + tpr, np.linspace(0, 2, points)))
    return Roc(fpr=fpr[kept].round(4).tolist(), tpr=tpr[kept].round(4).tolist())


def retention(predictions: LabelledPredictions, measure: str) -> Retention:
    def on_retained(metric: str, uncertainty: Floats) -> Series:
        tie_breaks = np.random.default_rng(0).random(len(uncertainty))
        rank = np.argsort(np.lexsort((tie_breaks, uncertainty)))
        weights = rank < np.ceil(RETAINED * len(uncertainty) - 1e-9)[:, None]
        return _series(predictions.metrics[metric](weights.astype(float)))

    first = predictions.positive_from
    error = np.abs((predictions.truth >= first) - predictions.probabilities[:, first:].sum(axis=1))
    return Retention(
        RETAINED.tolist(),
        on_retained("accuracy", predictions.uncertainty[measure]),
        on_retained("auc", predictions.uncertainty[measure]),
        on_retained("accuracy", np.where(predictions.correct, 0.0, 1.0)),
        on_retained("auc", error),
    )


def histograms(predictions: LabelledPredictions, measure: str) -> Histograms:
    values = predictions.uncertainty[measure].clip(0, 1)
    edges = np.linspace(0, 1 if measure == "entropy" else max(values.max(), 0.01), UNCERTAINTY_BINS + 1)
    counts = (
        np.histogram(values[rows], edges)[0].tolist() for rows in (predictions.correct, ~predictions.correct)
    )
    return Histograms(edges.tolist(), *counts)


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _series(values: Floats) -> Series:
    return list(map(nan_to_none, values))
