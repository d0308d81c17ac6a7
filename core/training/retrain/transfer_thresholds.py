"""Carry thresholds over to a retrained model, so that it misses no more than the old one. None ever rises."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from posterior_pole.evaluation.misses import Miss, Shortfall, count_misses
from posterior_pole.evaluation.operating_points import for_sensitivity, patients_needed
from posterior_pole.evaluation.screening import Population
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.card import GRADE
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import REFERABLE_FROM, REVIEWED_FINDINGS, SEVERE_FROM
from posterior_pole.training.retrain.comparison import Scored, SensitivityBound

TARGETS = (0.95, 0.9)
MIN_TO_MATCH, NEIGHBOURS = 5, 20
THRESHOLDS = {
    "urgent": (Miss(GRADE, SEVERE_FROM, Shortfall.NOT_URGENT), "p_severe"),
    "refer": (Miss(GRADE, REFERABLE_FROM, Shortfall.NOT_REFERRED), "p_referable"),
    "refer_cataract": (Miss("cataract", 1, Shortfall.NOT_REFERRED), "p_cataract"),
    "possible_retinopathy": (Miss(GRADE, REFERABLE_FROM, Shortfall.CLEARED), "p_referable"),
    **{
        finding.review_threshold: (Miss(finding.name, 1, Shortfall.CLEARED), f"p_{finding.name}")
        for finding in REVIEWED_FINDINGS
        if finding.review_threshold in get_type_hints(Policy)
    },
}
"""The miss that each threshold guards against, and the score that it applies to."""


def transfer_thresholds(old: Scored, new: pd.DataFrame, tasks: tuple[str, ...]) -> Policy:
    """Return the old thresholds, lowered wherever the new model would otherwise miss more.

    `new` holds the cross-validated scores of the old table's rows, and `tasks` are the retrained heads.
    """
    policy, allowed = old.policy.capped(), count_misses(*old)
    for name, (guarded, score) in THRESHOLDS.items():
        if guarded.task in tasks:
            scores = old.table[score].to_numpy(), new[score].to_numpy()
            policy = _lowered(
                policy, name, _same_sensitivity(getattr(policy, name), *scores, guarded.eyes(new))
            )
        # Other heads and rules also catch these eyes, so the whole policy is checked, whatever was retrained.
        for miss in allowed:
            if (miss.task, miss.shortfall) == (guarded.task, guarded.shortfall) and score in new:
                policy = _missing_at_most(allowed[miss], miss, new[miss.eyes(new)], policy, name, score)
    return policy


def with_guarantee(scored: pd.DataFrame, policy: Policy) -> tuple[Policy, SensitivityBound | None]:
    """Lower the review threshold until it holds the highest target that these patients can show."""
    population = Population(scored, Condition.RETINOPATHY)
    for target in TARGETS:
        if population.positive_patients >= patients_needed(target):
            found = for_sensitivity(population, policy, target)
            policy = _lowered(policy, "possible_retinopathy", found.policy.possible_retinopathy)
            return policy, SensitivityBound(target, found.patients)
    return policy, None


def _lowered(policy: Policy, name: str, threshold: float) -> Policy:
    change: dict[str, Any] = {name: min(getattr(policy, name), float(threshold))}
    return replace(policy, **change)


def _same_sensitivity(threshold: float, old: Floats, new: Floats, diseased: NDArray[np.bool_]) -> float:
    """Return the threshold that as many diseased eyes reach with their new scores as with their old ones."""
    caught = np.count_nonzero(old[diseased] >= threshold)
    matched = float(np.sort(new[diseased])[-caught]) if caught else 1.0
    if caught >= MIN_TO_MATCH:
        return matched
    # With so few eyes, the threshold also follows the shift of the scores that were nearest to it.
    before, after, start = (logit(np.clip(value, 1e-9, 1 - 1e-9)) for value in (old, new, threshold))
    nearest = np.argsort(np.abs(before - start))[:NEIGHBOURS]
    return min(matched, float(expit(start + np.median((after - before)[nearest]))))


def _missing_at_most(
    allowed: int, miss: Miss, eyes: pd.DataFrame, policy: Policy, name: str, score: str
) -> Policy:
    """Lower one threshold no further than it takes to miss `allowed` eyes, or as few as it can."""
    thresholds = [1.0, *sorted(eyes[score], reverse=True)]

    def misses(threshold: float) -> int:
        return count_misses(eyes, _lowered(policy, name, threshold))[miss]

    allowed = max(allowed, misses(thresholds[-1]))
    first_enough = bisect_left(thresholds, True, key=lambda threshold: misses(threshold) <= allowed)
    return _lowered(policy, name, thresholds[first_enough])
