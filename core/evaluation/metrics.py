"""Score probabilities against labels. A score that the cases cannot give is None."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import cohen_kappa_score, log_loss, roc_auc_score

from posterior_pole.terms import GRADES, REFERABLE_FROM

CALIBRATION_BINS = 15


def auc(truth: ArrayLike, score: ArrayLike) -> float | None:
    """The area under the ROC curve, over the cases whose truth is not NaN."""
    truth, score = np.asarray(truth, float), np.asarray(score)
    known = ~np.isnan(truth)
    return float(roc_auc_score(truth[known], score[known])) if len(set(truth[known])) == 2 else None


def quadratic_kappa(truth: ArrayLike, chosen: ArrayLike) -> float | None:
    if len(np.unique(truth)) < 2:
        return None
    return float(cohen_kappa_score(truth, chosen, labels=range(len(GRADES)), weights="quadratic"))


def calibration_error(grades: NDArray[np.int_], probabilities: NDArray[np.float64]) -> float:
    """Expected calibration error of the most probable grade, in equal bins (Guo and others 2017)."""
    confidence = probabilities.max(axis=1)
    gap = (probabilities.argmax(axis=1) == grades) - confidence
    bins = np.ceil(confidence * CALIBRATION_BINS).astype(int)
    return float(np.abs(np.bincount(bins, weights=gap)).sum() / len(grades))


def grade_scores(truth: ArrayLike, probabilities: NDArray[np.float64]) -> dict[str, float | None]:
    """How well `(cases, grades)` probabilities fit the grades, over the cases that have one."""
    truth = np.asarray(truth, float)
    grades, probabilities = truth[~np.isnan(truth)].astype(int), probabilities[~np.isnan(truth)]
    scale, chosen = np.arange(probabilities.shape[1]), probabilities.argmax(axis=1)
    return {
        "accuracy": float(np.mean(chosen == grades)),
        "kappa": quadratic_kappa(grades, chosen),
        "referable_auc": auc(grades >= REFERABLE_FROM, probabilities[:, REFERABLE_FROM:].sum(axis=1)),
        "calibration_error": calibration_error(grades, probabilities),
        "log_loss": float(log_loss(grades, probabilities, labels=scale)),
    }
