"""Group cases into visits. A visit is one patient's photographs of one day, and the worst one decides."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from posterior_pole.clinic.records.cases import Case, CaseStatus, Pending, label_of, select_cases
from posterior_pole.clinic.records.patients import Patient
from posterior_pole.clinic.store.database import Store
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision

STATUSES: tuple[CaseStatus, ...] = (
    Decision.URGENT,
    Pending.MASKED,
    Decision.REFER,
    Decision.UNGRADABLE,
    Decision.UNCERTAIN,
    Decision.NOT_FUNDUS,
    Decision.ERROR,
    Pending.WAITING,
    Pending.INCOMPLETE,
    Decision.ROUTINE,
)
"""The most pressing status comes first. A masked case may be anything, so only urgent ones precede it."""
_ORDER = {status: position for position, status in enumerate(STATUSES)}


class Visit(NamedTuple):
    cases: list[Case]
    """The worst case comes first."""
    status: CaseStatus
    caveat: str
    """The reason, if any, why this visit cannot clear the patient, whatever its photographs show."""
    open: bool
    """A case is still unsigned, or a mix-up is unsettled."""
    rank: tuple[bool, bool, int, float, int]
    """Sorting by this puts the most pressing visit first."""

    @property
    def patient(self) -> Patient:
        return self.cases[0].patient

    @property
    def taken(self) -> date:
        return self.cases[0].taken

    @property
    def signed(self) -> bool:
        return all(case.signed for case in self.cases)

    @property
    def label(self) -> str:
        return label_of(self.status, self.cases[0].priority)

    @property
    def recall(self) -> str | None:
        deciding = [case for case in self.cases if case.status is self.status and case.recall]
        return max(deciding, key=lambda case: case.recall_grade or 0).recall if deciding else None

    def of_eye(self, eye: Eye | None) -> list[Case]:
        return [case for case in self.cases if case.eye is eye]


def group_into_visits(cases: Iterable[Case]) -> list[Visit]:
    days: defaultdict[tuple[int, date], list[Case]] = defaultdict(list)
    for case in cases:
        days[case.patient.id, case.taken].append(case)
    return [_visit(day) for day in days.values()]


def visits_of(store: Store, patient_id: int) -> list[Visit]:
    """Return a patient's visits, latest first."""
    with store.reading() as database:
        visits = group_into_visits(select_cases(database, "p.id = ?", [patient_id]))
    return sorted(visits, key=lambda visit: visit.taken, reverse=True)


def _visit(cases: list[Case]) -> Visit:
    cases.sort(key=_rank)
    # A picture signed as not a fundus, such as one of the outer eye, does not affect the visit.
    counted = [case for case in cases if not (case.signoff_id and case.status is Decision.NOT_FUNDUS)]
    statuses = {case.status for case in counted or cases}
    position = min(map(_ORDER.__getitem__, statuses))
    status = STATUSES[position]
    if status is Pending.MASKED and Decision.REFER in statuses:
        status = Decision.REFER
    caveat = _caveat(counted or cases)
    if caveat and status is Decision.ROUTINE:
        status, position = Pending.INCOMPLETE, _ORDER[Pending.INCOMPLETE]
    is_open = any(case.mixed_up or not case.signoff_id for case in cases)
    worst = cases[0]
    return Visit(
        cases,
        status,
        caveat,
        is_open,
        (not is_open, not worst.priority, position, -worst.risk_score, worst.id),
    )


def _rank(case: Case) -> tuple[bool, int, float, int]:
    return not case.priority, _ORDER[case.status], -case.risk_score, case.id


def _caveat(cases: list[Case]) -> str:
    if any(case.mixed_up for case in cases):
        return "possible mix-up"
    if cases[0].patient.has_placeholder_id:  # The two eyes may be two people's.
        return "placeholder for an ID"
    eyes = {case.eye for case in cases}
    if Eye.RIGHT in eyes and Eye.LEFT in eyes:
        return ""
    return "eye not known" if None in eyes else f"{eyes.pop()} eye only"
