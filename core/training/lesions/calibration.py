"""Fit the probability of a single lesion, and choose from which probability one is confident."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.masks import is_marked
from posterior_pole.inference.lesions.confidence import SHOWN_FROM, evidence_for, probabilities_of
from posterior_pole.inference.lesions.regions import Region
from posterior_pole.models.lesions.bundle import Band, Confidence
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.pictures import Masked

LIKELIER_THAN_NOT = 0.5
CLEAN_SHARE = 0.92
"""A confident lesion must be so probable that this share of healthy eyes has none."""

FEW = 3
"""An eye with mild disease is taken to have this many lesions."""

Judged = tuple[list[Region], NDArray[np.float64]]
"""These are an eye's regions, each with 1 if it is a lesion, 0 if it is not, and NaN if nobody has said."""


def judge(regions: list[Region], picture: Masked) -> Judged:
    answers = [is_marked(one, picture.mask) if picture.marked[one.kind] else np.nan for one in regions]
    return regions, np.array(answers, float)


def mild_eyes(masked: Sequence[Judged], healthy: Sequence[list[Region]], seed: int) -> list[Judged]:
    """Make up eyes with mild disease, by adding a few true lesions to the regions of each healthy eye.

    The eyes with masks have dozens of lesions, and would teach that a spot on its own is never one.
    """
    random = np.random.default_rng(seed)
    lesions = [region for regions, answers in masked for region in compress(regions, answers == 1)]
    few = (random.permutation(len(lesions))[:FEW] for _ in healthy)
    return [
        (
            [*regions, *(lesions[index] for index in chosen)],
            np.r_[np.zeros(len(regions)), np.ones(len(chosen))],
        )
        for regions, chosen in zip(healthy, few, strict=True)
    ]


def fit_confidence(eyes: Sequence[Judged]) -> Confidence:
    """Fit one logistic regression, in which each kind departs a little from slopes that all share."""
    evidence = np.concatenate([evidence_for(regions) for regions, _ in eyes])
    kinds = np.eye(len(LESIONS))[[region.kind for regions, _ in eyes for region in regions]]
    truth = np.concatenate([answers for _, answers in eyes])
    known = ~np.isnan(truth)
    if not truth[known].any():
        raise LabelError("The network finds no lesion in the held-out masks; train it for more steps.")
    if truth[known].all():
        raise LabelError("The held-out pictures give no false region to calibrate on; add more of them.")
    own = (kinds[:, :, None] * evidence[:, None]).reshape(len(kinds), -1)
    fitted = LogisticRegression(max_iter=2000).fit(np.hstack([kinds, evidence, own / 5])[known], truth[known])
    intercepts, shared, departures = np.split(fitted.coef_[0], np.cumsum([len(LESIONS), evidence.shape[1]]))
    slopes = shared + departures.reshape(len(LESIONS), -1) / 5
    return Confidence(slopes.tolist(), (intercepts + fitted.intercept_).tolist(), LIKELIER_THAN_NOT)


def with_threshold(confidence: Confidence, healthy: Sequence[list[Region]]) -> Confidence:
    highest = [probabilities_of(regions, confidence).max(initial=0) for regions in healthy]
    return replace(
        confidence, confident_from=max(LIKELIER_THAN_NOT, float(np.quantile(highest, CLEAN_SHARE)))
    )


def reliability(eyes: Sequence[Judged], confidence: Confidence) -> list[Band]:
    """Compare the probabilities of the regions that would be shown with how many of them are lesions."""
    stated = np.concatenate([probabilities_of(regions, confidence) for regions, _ in eyes])
    truth = np.concatenate([answers for _, answers in eyes])
    return [
        Band(low, high, int(within.sum()), float(stated[within].mean()), float(truth[within].mean()))
        for low, high in pairwise((SHOWN_FROM, 0.4, 0.6, 0.8, 1))
        if (within := (low < stated) & (stated <= high) & ~np.isnan(truth)).any()
    ]


def exudate_count_auc(
    pictures: Sequence[Masked], found: Sequence[list[Region]], confidence: Confidence
) -> dict[str, float]:
    """Say how well the count of confident exudates finds the eyes that have some, in each mixed source."""
    exudate, sources = list(LESIONS).index("exudate"), defaultdict(list)
    for picture, regions in zip(pictures, found, strict=True):
        confident = probabilities_of(regions, confidence) >= confidence.confident_from
        count = sum(region.kind == exudate for region in compress(regions, confident))
        sources[picture.source].append((bool((picture.mask == exudate + 1).any()), count))
    return {
        source: float(roc_auc_score(*np.transpose(eyes)))
        for source, eyes in sources.items()
        if len({has_some for has_some, _ in eyes}) == 2
    }
