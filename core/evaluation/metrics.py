"""Score probabilities against labels.

Each metric takes a row of weights per resample, `(resamples, cases)`, and gives NaN where the cases allow no
score. That makes a bootstrap a few matrix products, where scikit-learn would need a call per resample.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from posterior_pole.inference.uncertainty import Floats
from posterior_pole.terms import GRADES, REFERABLE_FROM

Classes = NDArray[np.int_]
Metric = Callable[[Floats], Floats]

CALIBRATION_BINS = 15
METRIC_NAMES = {
    "accuracy": "Accuracy",
    "kappa": "Quadratic weighted kappa",
    "auc": "Area under the ROC curve (AUC)",
    "calibration_error": "Calibration error (lower is better)",
    "brier": "Brier score (lower is better)",
    "log_loss": "Log loss (lower is better)",
}


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(denominator) > 0, np.divide(numerator, denominator), np.nan)


def nan_to_none(value: float | np.floating | Floats) -> float | None:
    return None if np.isnan(value) else float(value)


def unweighted(metric: Metric, cases: int) -> float | None:
    return nan_to_none(metric(np.ones((1, cases)))[0]) if cases else None


def mean(values: ArrayLike, weights: Floats) -> Floats:
    return ratio(weights @ np.asarray(values, float), weights.sum(axis=1))


def confusion(truth: Classes, predicted: Classes, classes: int, weights: Floats) -> Floats:
    """Return confusion matrices as `(resamples, true class, predicted class)`."""
    return np.asarray(weights @ np.eye(classes**2)[truth * classes + predicted]).reshape(-1, classes, classes)


def weighted_kappa(truth: Classes, predicted: Classes, classes: int, weights: Floats) -> Floats:
    """Return quadratic weighted kappa (Cohen 1968), or NaN with one true class, where it is always 0."""
    observed = confusion(truth, predicted, classes, weights)
    cost = np.subtract.outer(range(classes), range(classes)) ** 2
    chance = ratio(
        np.einsum("ri,ij,rj->r", observed.sum(axis=2), cost, observed.sum(axis=1)), weights.sum(axis=1)
    )
    varied = np.count_nonzero(observed.sum(axis=2), axis=1) > 1
    return np.where(varied, 1 - ratio((observed * cost).sum(axis=(1, 2)), chance), np.nan)


def weighted_auc(positive: NDArray[np.bool_], score: Floats, weights: Floats) -> Floats:
    """Return the probability that a positive case outscores a negative one. A tie counts a half."""
    order = np.argsort(score[~positive])
    negatives, found = score[~positive][order], weights[:, positive]
    below = np.pad(weights[:, ~positive][:, order].cumsum(axis=1), ((0, 0), (1, 0)))
    scores = score[positive]
    beaten = (
        below[:, np.searchsorted(negatives, scores)] + below[:, np.searchsorted(negatives, scores, "right")]
    )
    return ratio((found * beaten).sum(axis=1) / 2, found.sum(axis=1) * below[:, -1])


def confidence_bins(probabilities: Floats) -> Classes:
    return np.asarray(
        np.ceil(probabilities.max(axis=1) * CALIBRATION_BINS).clip(1, CALIBRATION_BINS) - 1, np.int_
    )


def weighted_calibration_error(truth: Classes, probabilities: Floats, weights: Floats) -> Floats:
    """Return the expected calibration error of the top class, in equal bins (Guo and others 2017)."""
    gap = (probabilities.argmax(axis=1) == truth) - probabilities.max(axis=1)
    by_bin = weights @ (np.eye(CALIBRATION_BINS)[confidence_bins(probabilities)] * gap[:, None])
    return ratio(np.abs(by_bin).sum(axis=1), weights.sum(axis=1))


def metrics_of(truth: Classes, probabilities: Floats, positive_from: int) -> dict[str, Metric]:
    """Score `(cases, classes)` probabilities. Classes from `positive_from` on are positive."""
    classes, predicted = probabilities.shape[1], probabilities.argmax(axis=1)
    squared = ((probabilities - np.eye(classes)[truth]) ** 2).sum(axis=1)
    return {
        "accuracy": partial(mean, predicted == truth),
        "kappa": partial(weighted_kappa, truth, predicted, classes),
        "auc": partial(weighted_auc, truth >= positive_from, probabilities[:, positive_from:].sum(axis=1)),
        "calibration_error": partial(weighted_calibration_error, truth, probabilities),
        "brier": partial(mean, squared / 2 if classes == 2 else squared),
        "log_loss": partial(mean, -np.log(probabilities[np.arange(len(truth)), truth].clip(1e-15))),
    }


def auc(truth: ArrayLike, score: ArrayLike) -> float | None:
    """Return the area under the ROC curve, leaving out cases whose label is NaN."""
    truth, score = np.asarray(truth, float), np.asarray(score, float)
    labelled = ~np.isnan(truth)
    return unweighted(partial(weighted_auc, truth[labelled] > 0, score[labelled]), labelled.sum())


def quadratic_kappa(truth: ArrayLike, predicted: ArrayLike) -> float | None:
    truth, predicted = np.asarray(truth, int), np.asarray(predicted, int)
    return unweighted(partial(weighted_kappa, truth, predicted, len(GRADES)), len(truth))


def grade_scores(truth: ArrayLike, probabilities: Floats) -> dict[str, float | None]:
    """Score `(cases, grades)` probabilities, leaving out cases that have no grade."""
    truth = np.asarray(truth, float)
    graded = ~np.isnan(truth)
    metrics = metrics_of(truth[graded].astype(int), probabilities[graded], REFERABLE_FROM)
    return {
        "referable_auc" if name == "auc" else name: unweighted(metric, graded.sum())
        for name, metric in metrics.items()
        if name != "brier"
    }
