"""Everything that is reported of one head's answers: the five grades, or cataract."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from posterior_pole.evaluation import metrics
from posterior_pole.evaluation.intervals import Estimate, bootstrap
from posterior_pole.evaluation.metrics import Classes, auc, known, ratio
from posterior_pole.inference import uncertainty as measures
from posterior_pole.inference.summaries import P_GRADES
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.policy import MEASURES
from posterior_pole.terms import GRADES, REFERABLE_FROM

RETAINED = np.linspace(0.3, 1, 15).round(2)
UNCERTAINTY_BINS = 20
MOST_POINTS = 120

Series = list[float | None]


@dataclass(frozen=True, eq=False)
class LabelledPredictions:
    """Row for row, of the cases that have the label."""

    names: tuple[str, ...]
    positive_from: int
    truth: Classes
    probabilities: Floats
    uncertainty: dict[str, Floats]
    width: Floats
    patients: Classes

    @classmethod
    def of_grades(cls, scored: pd.DataFrame) -> Self:
        rows = scored[scored["dr_grade"].notna()]
        uncertainty: dict[str, Floats] = {name: rows[name].to_numpy(float) for name in MEASURES}
        uncertainty["aleatoric"] = uncertainty["entropy"] - uncertainty["epistemic"]
        truth, width = rows["dr_grade"].to_numpy(int), rows["grade_width"].to_numpy(float)
        return cls(
            GRADES,
            REFERABLE_FROM,
            truth,
            rows[P_GRADES].to_numpy(float),
            uncertainty,
            width,
            rows["patient"].to_numpy(),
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
    def right(self) -> NDArray[np.bool_]:
        return np.asarray(self.probabilities.argmax(axis=1) == self.truth)

    @property
    def metrics(self) -> dict[str, metrics.Metric]:
        return metrics.metrics_of(self.truth, self.probabilities, self.positive_from)


@dataclass(frozen=True)
class Roc:
    false_alarms: list[float]
    caught: list[float]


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
    """The share of this class's cases that each class was chosen for: a row of the confusion matrix."""
    posterior: Series
    """The mean posterior of this class's cases."""
    roc: Roc | None


@dataclass(frozen=True)
class Retention:
    """On the surest share of the cases. Random referral keeps the last value throughout."""

    retained: list[float]
    accuracy: Series
    auc: Series
    best_accuracy: Series
    best_auc: Series
    """With the true labels known, and the largest errors referred first."""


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
    entropies: Histograms
    mean_uncertainty: dict[str, float | None]
    finds_errors: dict[str, float | None]
    """Each measure's AUC for a wrong answer."""
    width_when_right: float | None
    width_when_wrong: float | None
    retention: Retention


def classify(answers: LabelledPredictions) -> Classification | None:
    """None if no case has the label."""
    if not len(answers.truth):
        return None
    right, bins = answers.right, metrics.confidence_bins(answers.probabilities)
    return Classification(
        cases=len(right),
        patients=len(np.unique(answers.patients)),
        scores=bootstrap(answers.metrics, answers.patients),
        classes=per_class(answers),
        confidence=_series(ratio(np.bincount(bins, answers.probabilities.max(axis=1)), np.bincount(bins))),
        observed=_series(ratio(np.bincount(bins, right), np.bincount(bins))),
        entropies=histograms(answers, "entropy"),
        mean_uncertainty={name: _mean(values) for name, values in answers.uncertainty.items()},
        finds_errors={
            name: auc(~right, one) if np.ptp(one) > 1e-9 else None
            for name, one in answers.uncertainty.items()
        },
        width_when_right=_mean(answers.width[right]),
        width_when_wrong=_mean(answers.width[~right]),
        retention=retention(answers, "entropy"),
    )


def per_class(answers: LabelledPredictions) -> list[PerClass]:
    chosen, everyone = answers.probabilities.argmax(axis=1), np.ones((1, len(answers.truth)))
    seen = metrics.confusion(answers.truth, chosen, len(answers.names), everyone)[0]
    return [
        PerClass(
            name=name,
            cases=int(own.sum()),
            precision=known(ratio(seen[n, n], seen[:, n].sum())),
            recall=known(ratio(seen[n, n], seen[n].sum())),
            f1=known(ratio(2 * seen[n, n], seen[n].sum() + seen[:, n].sum())),
            auc=auc(own, answers.probabilities[:, n]),
            entropy=_mean(answers.uncertainty["entropy"][own]),
            deviation=_mean(answers.uncertainty["deviation"][own]),
            chosen=_series(ratio(seen[n], seen[n].sum())),
            posterior=_series(ratio(answers.probabilities[own].sum(axis=0), own.sum())),
            roc=roc(own, answers.probabilities[:, n]),
        )
        for n, name in enumerate(answers.names)
        for own in [answers.truth == n]
    ]


def mean_over(classes: list[PerClass], name: str) -> float | None:
    """Over the classes that have cases. One that was never chosen has a precision of 0."""
    return _mean(np.array([getattr(one, name) or 0 for one in classes if one.cases], float))


def roc(positive: NDArray[np.bool_], score: Floats) -> Roc | None:
    """Thinned to what a screen can show."""
    if positive.all() or not positive.any():
        return None
    false_alarms, caught, _ = roc_curve(positive, score)
    kept = np.unique(np.searchsorted(false_alarms + caught, np.linspace(0, 2, MOST_POINTS)))
    return Roc(false_alarms[kept].round(4).tolist(), caught[kept].round(4).tolist())


def retention(answers: LabelledPredictions, measure: str) -> Retention:
    def keeping(name: str, doubt: Floats) -> Series:
        place = np.argsort(
            np.lexsort((np.random.default_rng(0).random(len(doubt)), doubt))
        )  # Ties go by lot.
        return _series(
            answers.metrics[name]((place < np.ceil(RETAINED * len(doubt) - 1e-9)[:, None]).astype(float))
        )

    error = np.abs(
        (answers.truth >= answers.positive_from)
        - answers.probabilities[:, answers.positive_from :].sum(axis=1)
    )
    ours = partial(keeping, doubt=answers.uncertainty[measure])
    return Retention(
        RETAINED.tolist(),
        ours("accuracy"),
        ours("auc"),
        keeping("accuracy", np.where(answers.right, 0.0, 1.0)),
        keeping("auc", error),
    )


def histograms(answers: LabelledPredictions, measure: str) -> Histograms:
    values = answers.uncertainty[measure].clip(0, 1)
    edges = np.linspace(0, 1 if measure == "entropy" else max(values.max(), 0.01), UNCERTAINTY_BINS + 1)
    counts = (np.histogram(values[some], edges)[0].tolist() for some in (answers.right, ~answers.right))
    return Histograms(edges.tolist(), *counts)


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None


def _series(values: Floats) -> Series:
    return list(map(known, values))
