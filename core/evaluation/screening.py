"""What a policy does to a screened population."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.evaluation.intervals import TAILS, Estimate, Proportion, proportion
from posterior_pole.evaluation.metrics import Classes
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.clinician_grade import REFERRALS
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import REFERABLE_FROM, SEVERE_FROM

CLEARED, NEEDS_GRADING, REFERRED = range(3)
UNGRADED, NEGATIVE, POSITIVE, SEVERE = range(-1, 3)
SCREENED = 1000


@dataclass(frozen=True)
class Accuracy:
    sensitivity: Estimate
    specificity: Estimate
    positive_predictive_value: Estimate
    negative_predictive_value: Estimate


@dataclass(frozen=True)
class Counts:
    """Per `SCREENED`. The first three add up to it, and the rest are among the cleared."""

    cleared: float
    needs_grading: float
    referred: float
    missed: float
    missed_severe: float | None
    """Grades 3 and 4. None if the cases hold none."""
    cleared_ungradable: float | None
    """Labelled so, with a grade or without. None if the cases hold none."""


class Population:
    """The rows of a scored table that bear on one condition: those labelled for it, and the ungradable.

    Counted `by_patient`, a visit's worst photograph gives both its truth and its fate.
    """

    def __init__(self, scored: pd.DataFrame, condition: Condition, by_patient: bool = False) -> None:
        is_cataract = condition is Condition.CATARACT
        label = scored["cataract" if is_cataract else "dr_grade"]
        from_labelled_source = label.notna().groupby(scored["source"]).transform("any")
        self.table = scored[label.notna() | ((scored["ungradable"] == 1) & from_labelled_source)]
        self.condition, self.inputs = condition, inputs_of_many(self.table)
        self.score: Floats = self.table[condition.score].to_numpy(float)
        values = self.table[label.name].to_numpy(float)
        levels = np.digitize(values, [1] if is_cataract else [REFERABLE_FROM, SEVERE_FROM])
        self.eye_truth: Classes = np.where(np.isnan(values), UNGRADED, levels)
        self.eye_patients: Classes = pd.factorize(self.table["patient"])[0]
        self._units = pd.factorize(self.table["visit"])[0] if by_patient else np.arange(len(self.table))
        self.patients = self.worst(self.eye_patients)
        self._ungradable = self.worst((self.table["ungradable"] == 1).to_numpy(bool))
        worst = self.worst(self.eye_truth)
        self.truth = np.where(
            (worst == NEGATIVE) & (self.worst(self.eye_truth == UNGRADED) > 0), UNGRADED, worst
        )

    @cached_property
    def lacking(self) -> str:
        """Why nothing can be said of these cases, or nothing."""
        for kind, present in (("with", self.truth >= POSITIVE), ("without", self.truth == NEGATIVE)):
            if not present.any():
                return f"These hold none {kind} {self.condition.lower()}, so thresholds cannot be judged."
        return ""

    @property
    def positives(self) -> int:
        return int(np.count_nonzero(self.truth >= POSITIVE))

    @property
    def prevalence(self) -> float:
        return float(np.mean(self.truth[self.truth != UNGRADED] >= POSITIVE))

    def worst(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value per photograph to the greatest of each unit."""
        greatest = np.full(self._units.max(initial=-1) + 1, values.min() if len(values) else 0, values.dtype)
        np.maximum.at(greatest, self._units, values)
        return greatest

    def eye_outcomes(self, policy: Policy) -> Classes:
        decisions = policy.decide_all(self.inputs)
        return np.select(
            [decisions == Decision.ROUTINE, np.isin(decisions, REFERRALS)], [CLEARED, REFERRED], NEEDS_GRADING
        )

    def outcomes(self, policy: Policy) -> Classes:
        return self.worst(self.eye_outcomes(policy))

    def misses(self, policy: Policy) -> int:
        return int(np.count_nonzero(self.outcomes(policy)[self.truth >= POSITIVE] == CLEARED))

    def missed(self, policy: Policy) -> pd.DataFrame:
        """The diseased photographs of each cleared unit, the worst first."""
        rows = np.flatnonzero((self.outcomes(policy)[self._units] == CLEARED) & (self.eye_truth >= POSITIVE))
        return self.table.iloc[rows[np.lexsort((self.score[rows], -self.eye_truth[rows]))]]

    def counts(self, outcomes: Classes, prevalence: float) -> Counts:
        """The prevalence is among the gradable; the ungradable keep the share that they have here."""
        sick, well, ungraded = self.truth >= POSITIVE, self.truth == NEGATIVE, self.truth == UNGRADED
        weights = SCREENED * np.select(
            [sick, well],
            [
                (1 - ungraded.mean()) * share / kind.sum()
                for kind, share in ((sick, prevalence), (well, 1 - prevalence))
            ],
            1 / len(outcomes),
        )
        cleared, threatened = weights * (outcomes == CLEARED), self.truth == SEVERE
        totals = np.bincount(outcomes, weights, 3).tolist()
        return Counts(
            cleared=totals[CLEARED],
            needs_grading=totals[NEEDS_GRADING],
            referred=totals[REFERRED],
            missed=float(cleared[sick].sum()),
            missed_severe=float(cleared[threatened].sum()) if threatened.any() else None,
            cleared_ungradable=float(cleared[self._ungradable].sum()) if self._ungradable.any() else None,
        )

    def accuracy(self, positive: NDArray[np.bool_], prevalence: float | None = None) -> Accuracy:
        """Of calling these units positive. Predictive values are at this prevalence, or their own."""
        sick, well = self.truth >= POSITIVE, self.truth == NEGATIVE
        caught = proportion(positive[sick], self.patients[sick])
        passed = proportion(~positive[well], self.patients[well])
        sensitivity, specificity = (one.estimate if one else Estimate() for one in (caught, passed))
        if caught is None or passed is None:
            return Accuracy(sensitivity, specificity, Estimate(), Estimate())
        share = self.prevalence if prevalence is None else prevalence
        return Accuracy(
            sensitivity,
            specificity,
            _predictive(caught, passed, share),
            _predictive(passed, caught, 1 - share),
        )


def _predictive(right: Proportion, other_right: Proportion, share: float) -> Estimate:
    """By Bayes' rule, with the two rates' doubt carried through it."""
    true, false = share * right.share, (1 - share) * (1 - other_right.share)
    if true + false == 0:
        return Estimate()
    random, value = np.random.default_rng(0), true / (true + false)
    odds = share * right.plausible(random, 4000) / ((1 - share) * (1 - other_right.plausible(random, 4000)))
    low, high = np.quantile(odds / (1 + odds), TAILS)
    return Estimate(value, min(value, float(low)), max(value, float(high)))
