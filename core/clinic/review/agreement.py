"""How often clinician and model agree, blind and sighted apart."""

from collections import Counter
from dataclasses import dataclass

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
    """Of the cases on which the model gave an outcome, which `uncertain` is not."""
    same_grade: Share
    """Of the cases that both graded."""
    kappa: float | None
    missed: Share
    """Called routine by the model, of the cases that the clinician referred."""
    table: Counter[tuple[Decision, Decision]]
    """By the model's decision and the clinician's outcome."""


@dataclass(frozen=True)
class Summary:
    masked: Agreement
    unmasked: Agreement
    signed: dict[CaseStatus, Share]
    """By the model's decision. Cases that are still blind stand apart."""


Pair = tuple[Decision, int | None, ClinicianGrade]


def summarise(store: Store) -> Summary:
    """Each photograph counts once: by its blind sign-off if it has one, or else by its latest."""
    with store.reading() as database:
        cases, signed = select_cases(database), all_signoffs(database)
        query = "SELECT c.id, r.grade FROM cases c JOIN readings r ON r.id = c.reading_id"
        grades = {row["id"]: row["grade"] for row in database.execute(query)}
    pairs: dict[bool, list[Pair]] = {True: [], False: []}
    for case in cases:
        if case.signed and isinstance(case.model_says, Decision) and case.model_says is not Decision.ERROR:
            first, last = signed[case.id][0], signed[case.id][-1]
            pairs[first.masked].append(
                (case.model_says, grades[case.id], (first if first.masked else last).clinician_grade)
            )
    total, done = Counter(case.model_says for case in cases), Counter(c.model_says for c in cases if c.signed)
    shares = {status: Share(done[status], total[status]) for status in STATUSES if total[status]}
    return Summary(_agreement(pairs[True]), _agreement(pairs[False]), shares)


def _agreement(pairs: list[Pair]) -> Agreement:
    outcomes = [(decision, said.outcome) for decision, _, said in pairs]
    grades = [(grade, said.grade) for _, grade, said in pairs if grade is not None and said.grade is not None]
    return Agreement(
        cases=len(pairs),
        same_outcome=_share([model is clinician for model, clinician in outcomes if model in OUTCOMES]),
        same_grade=_share([model == clinician for model, clinician in grades]),
        kappa=quadratic_kappa([clinician for _, clinician in grades], [model for model, _ in grades]),
        missed=_share([model is Decision.ROUTINE for model, clinician in outcomes if clinician in REFERRALS]),
        table=Counter(outcomes),
    )


def _share(holds: list[bool]) -> Share:
    return Share(sum(holds), len(holds))
