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


def ratio(above: ArrayLike, below: ArrayLike) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.asarray(below) > 0, np.divide(above, below), np.nan)


def known(value: float | np.floating | Floats) -> float | None:
    """None in place of NaN."""
    return None if np.isnan(value) else float(value)


def unweighted(metric: Metric, cases: int) -> float | None:
    return known(metric(np.ones((1, cases)))[0]) if cases else None


def mean(values: ArrayLike, weights: Floats) -> Floats:
    return ratio(weights @ np.asarray(values, float), weights.sum(axis=1))


def confusion(truth: Classes, chosen: Classes, classes: int, weights: Floats) -> Floats:
    """`(resamples, true class, chosen class)`"""
    return np.asarray(weights @ np.eye(classes**2)[truth * classes + chosen]).reshape(-1, classes, classes)


def weighted_kappa(truth: Classes, chosen: Classes, classes: int, weights: Floats) -> Floats:
    """Quadratic (Cohen 1968). With one true class it is always 0, and so says nothing."""
    seen = confusion(truth, chosen, classes, weights)
    cost = np.subtract.outer(range(classes), range(classes)) ** 2
    chance = ratio(np.einsum("ri,ij,rj->r", seen.sum(axis=2), cost, seen.sum(axis=1)), weights.sum(axis=1))
    varied = np.count_nonzero(seen.sum(axis=2), axis=1) > 1
    return np.where(varied, 1 - ratio((seen * cost).sum(axis=(1, 2)), chance), np.nan)


def weighted_auc(positive: NDArray[np.bool_], score: Floats, weights: Floats) -> Floats:
    """The chance that a positive case outscores a negative one; a tie counts a half."""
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
    """Expected calibration error of the most probable class, in equal bins (Guo and others 2017)."""
    gap = (probabilities.argmax(axis=1) == truth) - probabilities.max(axis=1)
    by_bin = weights @ (np.eye(CALIBRATION_BINS)[confidence_bins(probabilities)] * gap[:, None])
    return ratio(np.abs(by_bin).sum(axis=1), weights.sum(axis=1))


def metrics_of(truth: Classes, probabilities: Floats, positive_from: int) -> dict[str, Metric]:
    """For `(cases, classes)` probabilities. The AUC is of the classes from `positive_from` on."""
    classes, chosen = probabilities.shape[1], probabilities.argmax(axis=1)
    squared = ((probabilities - np.eye(classes)[truth]) ** 2).sum(axis=1)
    return {
        "accuracy": partial(mean, chosen == truth),
        "kappa": partial(weighted_kappa, truth, chosen, classes),
        "auc": partial(weighted_auc, truth >= positive_from, probabilities[:, positive_from:].sum(axis=1)),
        "calibration_error": partial(weighted_calibration_error, truth, probabilities),
        "brier": partial(mean, squared / 2 if classes == 2 else squared),
        "log_loss": partial(mean, -np.log(probabilities[np.arange(len(truth)), truth].clip(1e-15))),
    }


def auc(truth: ArrayLike, score: ArrayLike) -> float | None:
    """Over the cases whose truth is not NaN."""
    truth, score = np.asarray(truth, float), np.asarray(score, float)
    labelled = ~np.isnan(truth)
    return unweighted(partial(weighted_auc, truth[labelled] > 0, score[labelled]), labelled.sum())


def quadratic_kappa(truth: ArrayLike, chosen: ArrayLike) -> float | None:
    truth, chosen = np.asarray(truth, int), np.asarray(chosen, int)
    return unweighted(partial(weighted_kappa, truth, chosen, len(GRADES)), len(truth))


def grade_scores(truth: ArrayLike, probabilities: Floats) -> dict[str, float | None]:
    """How well `(cases, grades)` probabilities fit the grades, over the cases that have one."""
    truth = np.asarray(truth, float)
    graded = ~np.isnan(truth)
    metrics = metrics_of(truth[graded].astype(int), probabilities[graded], REFERABLE_FROM)
    return {
        "referable_auc" if name == "auc" else name: unweighted(one, graded.sum())
        for name, one in metrics.items()
        if name != "brier"
    }
