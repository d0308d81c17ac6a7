"""Choose thresholds: for a sensitivity that is guaranteed, or for a clinic's capacity."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binom

from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.screening import POSITIVE, Counts, Population, Unit
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import NEVER_CLEARED, Measure, Policy

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Guarantee:
    policy: Policy
    condition: Condition
    target: float
    patients: int
    """The number of patients with the condition, each of whom counts with one `unit`."""
    missed: int
    unit: Unit = Unit.PHOTOGRAPH


def relaxed(old: Policy, new: Policy) -> list[str]:
    """Name each condition whose threshold rises. Uncertainty counts only if its measure stays the same."""
    names = [
        condition.lower()
        for condition in Condition
        if np.greater(new.thresholds_for(condition), old.thresholds_for(condition)).any()
    ]
    return (
        [*names, "uncertain grades"]
        if new.measure == old.measure and new.uncertain > old.uncertain
        else names
    )


def with_measure(population: Population, policy: Policy, measure: Measure) -> Policy:
    """Switch the uncertainty measure, and move its threshold so that as many cases reach it as before."""
    if population.table.empty:
        return replace(policy, measure=measure)
    under = np.mean(getattr(population.inputs, policy.measure) < policy.uncertain)
    threshold = float(np.quantile(getattr(population.inputs, measure), under))
    return replace(policy, measure=measure, uncertain=min(1, max(0.001, round(threshold, 3))))


def patients_needed(target: float) -> int:
    """Return the smallest sample in which zero misses shows the target sensitivity at 95% confidence."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(target))


def tolerance_limit(scores: Floats, target: float) -> float:
    """Return the highest threshold that holds the target sensitivity on new cases, at 95% confidence.

    It is an order statistic, so it is exact for any distribution (Tong, Feng and Li 2018).
    """
    allowed = (
        np.count_nonzero(binom.cdf(np.arange(len(scores)), len(scores), 1 - target) <= 1 - CONFIDENCE) - 1
    )
    return float(np.sort(scores)[allowed]) if allowed >= 0 else -math.inf


def for_sensitivity(population: Population, policy: Policy, target: float) -> Guarantee:
    """Clear as many cases as the target sensitivity allows. A case is detected unless it is cleared."""
    if not 0 < target < 1:
        raise ValueError(f"target is {target}; give a share between 0 and 1")
    condition, diseased = population.condition, np.flatnonzero(population.truth >= POSITIVE)
    shuffled = np.random.default_rng(0).permutation(diseased)
    one_each = shuffled[np.unique(population.patients[shuffled], return_index=True)[1]]
    if len(one_each) < (needed := patients_needed(target)):
        raise TooFewError(
            f"A sensitivity of {target * 100:g}% can only be shown on {needed} or more patients with "
            f"{condition.lower()}. The cases used to choose thresholds include {len(one_each)}, so "
            f"{needed - len(one_each)} more are needed."
        )
    scores = population.caught_up_to(policy)[one_each]
    referral = policy.thresholds_for(condition)[1]
    capped = policy.with_thresholds(condition, tolerance_limit(scores, target), 1).capped()
    review = capped.thresholds_for(condition)[0]
    chosen = policy.with_thresholds(condition, review, max(review, referral))
    missed = int(np.count_nonzero(scores < review))
    return Guarantee(chosen, condition, target, len(one_each), missed, population.unit)


def for_capacity(
    population: Population, policy: Policy, prevalence: float, referrals: float, gradings: float
) -> Policy:
    """Miss the fewest cases within a capacity for referrals and for gradings, both per 1,000 screened."""
    if population.lacking:
        raise TooFewError(population.lacking)
    condition = population.condition
    candidates = [*np.unique(population.score[population.score < NEVER_CLEARED]), NEVER_CLEARED]

    def counts(review: float, referral: float) -> Counts:
        return population.counts(
            population.outcomes(policy.with_thresholds(condition, review, referral)), prevalence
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
    refer = lowest(
        [*candidates, *higher, 1.0], lambda value: counts(0, value).referred, referrals, "referred"
    )
    under = [value for value in candidates if value <= refer]
    clear = lowest(under, lambda value: counts(value, refer).needs_grading, gradings, "sent for grading")
    return policy.with_thresholds(condition, clear, refer)
