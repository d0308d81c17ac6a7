"""A visit is one patient's photographs of one day. The worst of them decides."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from posterior_pole.clinic.records.cases import Case, CaseStatus, Patient, Pending, label_of, select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision

_GRAVEST, *_MIDDLE, _MILDEST = Decision
STATUSES: tuple[CaseStatus, ...] = (
    _GRAVEST,
    Pending.MASKED,
    *_MIDDLE,
    Pending.WAITING,
    Pending.INCOMPLETE,
    _MILDEST,
)
"""In order of need. A blind case may be anything, so only a case known to be urgent comes before it."""
_PLACE = {status: place for place, status in enumerate(STATUSES)}


class Visit(NamedTuple):
    cases: list[Case]
    """The worst first."""
    status: CaseStatus
    caveat: str
    """Why this visit cannot clear the patient, whatever its photographs show."""
    open: bool
    rank: tuple[bool, bool, int, float, int]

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


def gather(cases: Iterable[Case]) -> list[Visit]:
    days: defaultdict[tuple[int, date], list[Case]] = defaultdict(list)
    for case in cases:
        days[case.patient.id, case.taken].append(case)
    return [_visit(day) for day in days.values()]


def visits_of(store: Store, patient_id: int) -> list[Visit]:
    """The latest first."""
    with store.reading() as database:
        visits = gather(select_cases(database, "p.id = ?", [patient_id]))
    return sorted(visits, key=lambda visit: visit.taken, reverse=True)


def _visit(cases: list[Case]) -> Visit:
    cases.sort(key=_rank)
    # A picture signed as no fundus, such as one of the outer eye, says nothing either way.
    counted = [case for case in cases if not (case.signoff_id and case.status is Decision.NOT_FUNDUS)]
    statuses = {case.status for case in counted or cases}
    place = min(map(_PLACE.__getitem__, statuses))
    status = (
        Decision.REFER
        if STATUSES[place] is Pending.MASKED and Decision.REFER in statuses
        else STATUSES[place]
    )
    caveat = _caveat(counted or cases)
    if caveat and status is Decision.ROUTINE:
        status, place = Pending.INCOMPLETE, _PLACE[Pending.INCOMPLETE]
    is_open = any(case.mixed_up or not case.signoff_id for case in cases)
    worst = cases[0]
    return Visit(
        cases,
        status,
        caveat,
        is_open,
        (not is_open, not worst.priority, place, -worst.risk_score, worst.id),
    )


def _rank(case: Case) -> tuple[bool, int, float, int]:
    return not case.priority, _PLACE[case.status], -case.risk_score, case.id


def _caveat(cases: list[Case]) -> str:
    if any(case.mixed_up for case in cases):
        return "possible mix-up"
    eyes = {case.eye for case in cases}
    if Eye.RIGHT in eyes and Eye.LEFT in eyes:
        return ""
    return "eye not known" if None in eyes else f"{eyes.pop()} eye only"
