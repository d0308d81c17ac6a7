"""Measure how often clinicians and the model agree, for masked and unmasked sign-offs separately."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from posterior_pole.clinic.records.cases import CaseStatus, select_cases
from posterior_pole.clinic.records.visits import STATUSES
from posterior_pole.clinic.review.signoff import all_signoffs
from posterior_pole.clinic.store.database import Store
from posterior_pole.evaluation.metrics import quadratic_kappa
from posterior_pole.referral.clinician_grade import OUTCOMES, REFERRALS, ClinicianGrade
from posterior_pole.referral.decision import Decision


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count:,} of {self.of:,} ({self.count / self.of:.0%})" if self.of else "none yet"


@dataclass(frozen=True)
class Agreement:
    cases: int
    same_outcome: Share
    """The denominator leaves out the cases that the model left to a clinician."""
    same_grade: Share
    """The denominator is the cases that both graded."""
    kappa: float | None
    missed: Share
    """The share of the clinicians' referrals that the model called routine."""
    confusion: Counter[tuple[Decision, Decision]]
    """The number of cases for each pair of the model's decision and the clinician's outcome."""


@dataclass(frozen=True)
class Summary:
    masked: Agreement
    unmasked: Agreement
    signed: dict[CaseStatus, Share]
    """The share signed for each of the model's decisions. Cases that are still masked form one group."""


class _Comparison(NamedTuple):
    model_decision: Decision
    model_grade: int | None
    clinician: ClinicianGrade


def summarise(store: Store, condition: str = "1", values: Sequence[object] = ()) -> Summary:
    """Count each photograph once: by its first sign-off if that was masked, and otherwise by its latest.

    The condition and its values choose the cases, as for `select_cases`.
    """
    with store.reading() as database:
        cases, histories = select_cases(database, condition, values), all_signoffs(database)
        query = "SELECT c.id, r.grade FROM cases c JOIN readings r ON r.id = c.reading_id"
        model_grades = {row["id"]: row["grade"] for row in database.execute(query)}
    masked, unmasked = [], []
    for case in cases:
        if case.signed and isinstance(case.model_says, Decision) and case.model_says is not Decision.ERROR:
            first, latest = histories[case.id][0], histories[case.id][-1]
            if first.masked:
                masked.append(_Comparison(case.model_says, model_grades[case.id], first.clinician_grade))
            else:
                unmasked.append(_Comparison(case.model_says, model_grades[case.id], latest.clinician_grade))
    total = Counter(case.model_says for case in cases)
    signed = Counter(case.model_says for case in cases if case.signed)
    shares = {status: Share(signed[status], total[status]) for status in STATUSES if total[status]}
    return Summary(_agreement(masked), _agreement(unmasked), shares)


def _agreement(comparisons: list[_Comparison]) -> Agreement:
    outcomes = [(pair.model_decision, pair.clinician.outcome) for pair in comparisons]
    grades = [
        (pair.model_grade, pair.clinician.grade)
        for pair in comparisons
        if pair.model_grade is not None and pair.clinician.grade is not None
    ]
    return Agreement(
        cases=len(comparisons),
        same_outcome=_share([model is clinician for model, clinician in outcomes if model in OUTCOMES]),
        same_grade=_share([model == clinician for model, clinician in grades]),
        kappa=quadratic_kappa([clinician for _, clinician in grades], [model for model, _ in grades]),
        missed=_share([model is Decision.ROUTINE for model, clinician in outcomes if clinician in REFERRALS]),
        confusion=Counter(outcomes),
    )


def _share(flags: list[bool]) -> Share:
    return Share(sum(flags), len(flags))
