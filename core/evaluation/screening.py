"""Work out what a policy does to a screened population."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.evaluation.intervals import TAILS, Estimate, Proportion, proportion
from posterior_pole.evaluation.metrics import Classes
from posterior_pole.evaluation.visits import ScoredVisits, numbered_eyes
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


class Unit(StrEnum):
    """This is what is counted."""

    EYE = "eye"
    VISIT = "visit"
    PHOTOGRAPH = "photograph"


@dataclass(frozen=True)
class Accuracy:
    sensitivity: Estimate
    specificity: Estimate
    positive_predictive_value: Estimate
    negative_predictive_value: Estimate


@dataclass(frozen=True)
class Counts:
    """Counts per 1,000 screened. The first three add up to 1,000, and the rest are among the cleared."""

    cleared: float
    needs_grading: float
    referred: float
    missed: float
    missed_severe: float | None
    """Cleared cases of severe NPDR or PDR, or None if the table has no such case."""
    cleared_ungradable: float | None
    """Cleared cases that are labelled ungradable, or None if the table has no such case."""

    def rounded(self) -> Self:
        """Make the first three whole numbers that still add up, by the largest remainder."""
        exact = np.array([self.cleared, self.needs_grading, self.referred])
        whole = np.floor(exact)
        whole[np.argsort(whole - exact, kind="stable")[: SCREENED - int(whole.sum())]] += 1
        cleared, needs_grading, referred = whole.tolist()
        return replace(self, cleared=cleared, needs_grading=needs_grading, referred=referred)


class Population:
    """The rows of a scored table that bear on one condition: those labelled for it, and the ungradable.

    An eye or a visit is decided by the clinic's own rule, and takes its worst label. A visit's missing eye
    is let pass, since many tables list only one.
    """

    def __init__(self, scored: pd.DataFrame, condition: Condition, unit: Unit = Unit.PHOTOGRAPH) -> None:
        is_cataract = condition is Condition.CATARACT
        label = scored["cataract" if is_cataract else "dr_grade"]
        from_labelled_source = label.notna().groupby(scored["source"]).transform("any")
        self.table = scored[label.notna() | ((scored["ungradable"] == 1) & from_labelled_source)]
        self.condition, self.unit, self.inputs = condition, unit, inputs_of_many(self.table)
        self.score: Floats = self.table[condition.score].to_numpy(float)
        values = self.table[label.name].to_numpy(float)
        levels = np.digitize(values, [1] if is_cataract else [REFERABLE_FROM, SEVERE_FROM])
        self.eye_truth: Classes = np.where(np.isnan(values), UNGRADED, levels)
        self.eye_patients: Classes = pd.factorize(self.table["patient"])[0]
        self._units = _numbered(self.table, unit)
        self.patients = self.worst(self.eye_patients)
        self._visits = None if unit is Unit.PHOTOGRAPH else ScoredVisits(self.table, self._units, self.inputs)
        # An eye that has a label from another of its photographs is not ungradable.
        ungraded = self.eye_truth == UNGRADED
        retaken = ungraded & self._visits.any_of_eye(~ungraded) if self._visits else np.zeros_like(ungraded)
        self._ungradable = self.worst((self.table["ungradable"] == 1).to_numpy(bool) & ~retaken)
        worst = self.worst(self.eye_truth)
        self.truth = np.where((worst == NEGATIVE) & self.worst(ungraded & ~retaken), UNGRADED, worst)

    @cached_property
    def lacking(self) -> str:
        """Say which class has no cases, or return an empty string if both have some."""
        for kind, present in (("with", self.truth >= POSITIVE), ("without", self.truth == NEGATIVE)):
            if not present.any():
                return f"There are no cases {kind} {self.condition.lower()} to evaluate thresholds on."
        return ""

    @property
    def positives(self) -> int:
        return int(np.count_nonzero(self.truth >= POSITIVE))

    @property
    def positive_patients(self) -> int:
        return len(np.unique(self.eye_patients[self.eye_truth >= POSITIVE]))

    @property
    def prevalence(self) -> float:
        return float(np.mean(self.truth[self.truth != UNGRADED] >= POSITIVE))

    def worst(self, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce a value per photograph to the greatest value of each unit."""
        greatest = np.full(self._units.max(initial=-1) + 1, values.min() if len(values) else 0, values.dtype)
        np.maximum.at(greatest, self._units, values)
        return greatest

    def outcomes(self, policy: Policy) -> Classes:
        decisions = self._visits.decide(policy)[0] if self._visits else policy.decide_all(self.inputs)
        return np.select(
            [decisions == Decision.ROUTINE, np.isin(decisions, REFERRALS)], [CLEARED, REFERRED], NEEDS_GRADING
        )

    def caught_up_to(self, policy: Policy) -> Floats:
        """Return the highest review threshold for the condition at which each unit is not cleared."""
        policy = policy.with_thresholds(self.condition, 1, 1)
        if self._visits:
            decisions, superseded = self._visits.decide(policy)
            score = self.worst(np.where(superseded, 0, self.score))
        else:  # A missing macula catches nothing, since the eye's other field may show it.
            decisions, score = policy.decide_all(replace(self.inputs, macula_in_view=1.0)), self.score
        return np.where(decisions == Decision.ROUTINE, score, 1)

    def missed(self, policy: Policy) -> pd.DataFrame:
        """Return the diseased photographs of each cleared unit, worst first."""
        rows = np.flatnonzero((self.outcomes(policy)[self._units] == CLEARED) & (self.eye_truth >= POSITIVE))
        return self.table.iloc[rows[np.lexsort((self.score[rows], -self.eye_truth[rows]))]]

    def counts(self, outcomes: Classes, prevalence: float) -> Counts:
        """Scale outcomes to a prevalence among the gradable cases. Ungradable ones keep their share."""
        diseased, healthy, ungraded = self.truth >= POSITIVE, self.truth == NEGATIVE, self.truth == UNGRADED
        weights = SCREENED * np.select(
            [diseased, healthy],
            [
                (1 - ungraded.mean()) * share / kind.sum()
                for kind, share in ((diseased, prevalence), (healthy, 1 - prevalence))
            ],
            1 / len(outcomes),
        )
        cleared, severe = weights * (outcomes == CLEARED), self.truth == SEVERE
        totals = np.bincount(outcomes, weights, 3).tolist()
        return Counts(
            cleared=totals[CLEARED],
            needs_grading=totals[NEEDS_GRADING],
            referred=totals[REFERRED],
            missed=float(cleared[diseased].sum()),
            missed_severe=float(cleared[severe].sum()) if severe.any() else None,
            cleared_ungradable=float(cleared[self._ungradable].sum()) if self._ungradable.any() else None,
        )

    def accuracy(self, positive: NDArray[np.bool_], prevalence: float | None = None) -> Accuracy:
        """Return the accuracy of calling these units positive, at the given prevalence or else their own."""
        diseased, healthy = self.truth >= POSITIVE, self.truth == NEGATIVE
        tpr = proportion(positive[diseased], self.patients[diseased])
        tnr = proportion(~positive[healthy], self.patients[healthy])
        sensitivity, specificity = (rate.estimate if rate else Estimate() for rate in (tpr, tnr))
        if tpr is None or tnr is None:
            return Accuracy(sensitivity, specificity, Estimate(), Estimate())
        share = self.prevalence if prevalence is None else prevalence
        ppv, npv = _predictive_value(tpr, tnr, share), _predictive_value(tnr, tpr, 1 - share)
        return Accuracy(sensitivity, specificity, ppv, npv)


def _numbered(table: pd.DataFrame, unit: Unit) -> Classes:
    """Number the unit of each row, from 0."""
    if unit is Unit.PHOTOGRAPH:
        return np.arange(len(table))
    return numbered_eyes(table) if unit is Unit.EYE else pd.factorize(table["visit"])[0]


def _predictive_value(rate: Proportion, other_rate: Proportion, share: float) -> Estimate:
    """Return a class's predictive value by Bayes' rule, with a simulated interval.

    `rate` is the share of that class that is called correctly, and `share` is the class's prevalence.
    """
    true, false = share * rate.share, (1 - share) * (1 - other_rate.share)
    if true + false == 0:
        return Estimate()
    random, value = np.random.default_rng(0), true / (true + false)
    odds = (
        share
        * rate.posterior_draws(random, 4000)
        / ((1 - share) * (1 - other_rate.posterior_draws(random, 4000)))
    )
    low, high = np.quantile(odds / (1 + odds), TAILS)
    return Estimate(value, min(value, float(low)), max(value, float(high)))
