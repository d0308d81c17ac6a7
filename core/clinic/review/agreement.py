"""Measure how often clinicians and the model agree, for masked and unmasked sign-offs separately."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, Self

from posterior_pole.clinic.cameras.registry import CASES_OF_CAMERA
from posterior_pole.clinic.records.cases import CaseStatus, Pending
from posterior_pole.clinic.records.signoffs import SignOff, combined, histories_of
from posterior_pole.clinic.records.visits import STATUSES, Visit, in_period, select_visits
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.evaluation.metrics import quadratic_kappa
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import OUTCOMES, REFERRALS, most_pressing
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.visit_rule import missing_eye


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @classmethod
    def true_of(cls, flags: Sequence[bool]) -> Self:
        return cls(sum(flags), len(flags))

    def __str__(self) -> str:
        return f"{self.count:,} of {self.of:,} ({self.count / self.of:.0%})" if self.of else "none yet"


@dataclass(frozen=True)
class Agreement:
    visits: int
    same_outcome: Share
    """The denominator leaves out the visits that the model left to a clinician."""
    same_grade: Share
    """The denominator is the eyes that both graded."""
    kappa: float | None
    missed: Share
    """The share of the visits that clinicians referred in which the model called every eye routine."""
    confusion: Counter[tuple[Decision, Decision]]
    """The number of visits for each pair of the model's decision and the clinician's outcome."""


@dataclass(frozen=True)
class Summary:
    masked: Agreement
    unmasked: Agreement
    signed: dict[CaseStatus, Share]
    """The share of visits signed for each of the model's decisions. Masked visits form one group."""


class Comparison(NamedTuple):
    """This sets the model's answer for one visit beside the sign-off by which it is judged."""

    masked: bool
    model_decision: Decision
    outcome: Decision
    grades: Mapping[Eye | None, tuple[int | None, int | None]]
    """Each eye has the model's grade and the clinician's."""


def compare(visit: Visit, histories: Mapping[int, list[SignOff]]) -> Comparison | None:
    """Judge a signed visit by its latest masked sign-off if it has one, and otherwise by its latest."""
    ruling, signoff = visit.ruling, visit.signoff
    if not (signoff and visit.signed) or ruling is None or ruling.decision is Decision.ERROR:
        return None
    if signoff.amended:  # Only then is a history needed.
        signoff = combined(
            [(case, max(histories[case.id], key=lambda one: (one.masked, one.id))) for case in visit.cases]
        )
    outcome, eyes = signoff.grade.outcome, signoff.grade.eyes
    if outcome is Decision.UNGRADABLE and missing_eye(list(eyes)) and eyes:
        # A retake of an eye that was never photographed is no disagreement about the one that was.
        outcome = most_pressing(eye.calls_for for eye in eyes.values())
    grades = {side: (ruling.eyes[side].grade, eye.grade) for side, eye in eyes.items()}
    return Comparison(signoff.masked, ruling.decision, outcome, grades)


def summarise(
    store: Store, since: date | None = None, until: date | None = None, camera_id: int | None = None
) -> Summary:
    """Compare the visits of a period, or those of them with a photograph from one camera."""
    condition, values = in_period(since, until)
    if camera_id is not None:
        its_visits = f"SELECT patient_id, taken FROM cases c WHERE {condition} AND id IN ({CASES_OF_CAMERA})"
        condition, values = f"(p.id, c.taken) IN ({its_visits})", [*values, camera_id]
    with store.reading() as database:
        return summarise_visits(database, select_visits(database, condition, values))


def summarise_visits(database: Database, visits: Sequence[Visit]) -> Summary:
    amended = [visit for visit in visits if visit.signoff and visit.signoff.amended]
    histories = histories_of(database, [case for visit in amended for case in visit.cases])
    comparisons = [comparison for visit in visits if (comparison := compare(visit, histories))]
    said = [(_model_says(visit), visit.signed) for visit in visits]
    total, signed = Counter(status for status, _ in said), Counter(status for status, done in said if done)
    return Summary(
        _agreement([one for one in comparisons if one.masked]),
        _agreement([one for one in comparisons if not one.masked]),
        {status: Share(signed[status], total[status]) for status in STATUSES if total[status]},
    )


def _model_says(visit: Visit) -> CaseStatus:
    if visit.ruling and not (visit.masked or visit.being_graded):
        return visit.ruling.decision
    return Pending.MASKED if visit.masked else Pending.WAITING


def _agreement(comparisons: list[Comparison]) -> Agreement:
    outcomes = [(one.model_decision, one.outcome) for one in comparisons]
    grades = [
        (model, clinician)
        for one in comparisons
        for model, clinician in one.grades.values()
        if model is not None and clinician is not None
    ]
    return Agreement(
        visits=len(comparisons),
        same_outcome=Share.true_of([model is signed for model, signed in outcomes if model in OUTCOMES]),
        same_grade=Share.true_of([model == clinician for model, clinician in grades]),
        kappa=quadratic_kappa([clinician for _, clinician in grades], [model for model, _ in grades]),
        missed=Share.true_of(
            [model is Decision.ROUTINE for model, signed in outcomes if signed in REFERRALS]
        ),
        confusion=Counter(outcomes),
    )
