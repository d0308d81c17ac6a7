"""Choose thresholds: for a sensitivity that is guaranteed, or for a clinic's capacity."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import binom

from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.screening import CLEARED, POSITIVE, Counts, Population
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import NEVER_CLEARED, Measure, Policy

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Guarantee:
    policy: Policy
    patients: int
    """With the condition, one photograph each."""
    missed: int


def clears_more(policy: Policy, other: Policy, condition: Condition) -> bool:
    return thresholds_of(policy, condition)[0] > thresholds_of(other, condition)[0]


def with_thresholds(policy: Policy, condition: Condition, clear_under: float, refer_from: float) -> Policy:
    changes: dict[str, Any] = dict(
        zip(condition.thresholds, map(float, (clear_under, refer_from)), strict=True)
    )
    return replace(policy, **changes)


def thresholds_of(policy: Policy, condition: Condition) -> tuple[float, float]:
    possible, refer = (getattr(policy, name) for name in condition.thresholds)
    return min(possible, refer), refer


def with_measure(population: Population, policy: Policy, measure: Measure) -> Policy:
    """Each measure has its own scale, so the threshold moves to where it holds back as many."""
    if population.table.empty:
        return replace(policy, measure=measure)
    under = np.mean(getattr(population.inputs, policy.measure) < policy.uncertain)
    threshold = float(np.quantile(getattr(population.inputs, measure), under))
    return replace(policy, measure=measure, uncertain=min(1, max(0.001, round(threshold, 3))))


def patients_needed(target: float) -> int:
    """So many that missing none of them shows the target."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(target))


def highest_safe(scores: Floats, target: float) -> float:
    """The highest threshold that new scores like these reach at the target's rate, with `CONFIDENCE`.

    It is an order statistic, so it is exact for any distribution (Tong, Feng and Li 2018).
    """
    allowed = (
        np.count_nonzero(binom.cdf(np.arange(len(scores)), len(scores), 1 - target) <= 1 - CONFIDENCE) - 1
    )
    return float(np.sort(scores)[allowed]) if allowed >= 0 else -math.inf


def for_sensitivity(population: Population, policy: Policy, target: float) -> Guarantee:
    """Clear as many as the target allows. A case counts as caught unless it is cleared, by whichever rule."""
    if not 0 < target < 1:
        raise ValueError(f"target is {target}; give a share between 0 and 1")
    condition, sick = population.condition, np.flatnonzero(population.eye_truth >= POSITIVE)
    shuffled = np.random.default_rng(0).permutation(sick)
    one_each = shuffled[np.unique(population.eye_patients[shuffled], return_index=True)[1]]
    if len(one_each) < (needed := patients_needed(target)):
        raise TooFewError(
            f"A sensitivity of {target * 100:g}% can only be shown on {needed} or more patients with "
            f"{condition.lower()}. The part to choose on has {len(one_each)}: {needed - len(one_each)} more "
            "are needed."
        )
    caught_anyway = population.eye_outcomes(with_thresholds(policy, condition, 1, 1)) != CLEARED
    scores = np.where(caught_anyway, 1, population.score)[one_each]
    threshold = highest_safe(scores, target)
    threshold = min(threshold, NEVER_CLEARED)
    chosen = with_thresholds(
        policy, condition, threshold, max(threshold, thresholds_of(policy, condition)[1])
    )
    return Guarantee(chosen, len(one_each), int(np.count_nonzero(scores < threshold)))


def for_capacity(
    population: Population, policy: Policy, prevalence: float, referrals: float, looks: float
) -> Policy:
    """Miss the fewest within so many referrals, and so many cases for a person to look at, per `SCREENED`."""
    if population.lacking:
        raise TooFewError(population.lacking)
    condition, candidates = (
        population.condition,
        [*np.unique(population.score[population.score < NEVER_CLEARED]), NEVER_CLEARED],
    )

    def counts(clear_under: float, refer_from: float) -> Counts:
        return population.counts(
            population.outcomes(with_thresholds(policy, condition, clear_under, refer_from)), prevalence
        )

    def lowest(among: list[float], load: Callable[[float], float], most: float, what: str) -> float:
        place = bisect_left(among, True, key=lambda threshold: load(threshold) <= most)
        if place == len(among):
            raise TooFewError(
                f"No safe threshold for {condition.lower()} is enough: {math.ceil(load(among[-1]))} per "
                f"1,000 are still {what}. Allow that many, or loosen the other sliders."
            )
        return among[place]

    higher = np.unique(population.score[population.score > NEVER_CLEARED]).tolist()
    refer = lowest([*candidates, *higher, 1.0], lambda one: counts(0, one).referred, referrals, "referred")
    under = [one for one in candidates if one <= refer]
    clear = lowest(under, lambda one: counts(one, refer).needs_grading, looks, "sent to a person")
    return with_thresholds(policy, condition, clear, refer)
