"""Group cases into visits. A visit is one patient's photographs of one day, and is signed as a whole."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from posterior_pole.clinic.records.cases import Case, CaseStatus, Pending, label_of, select_cases
from posterior_pole.clinic.records.patients import Patient
from posterior_pole.clinic.records.signoffs import SignOff, Use, combined, covers_exactly, load_signoffs
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.imaging.identity import Eye, real_birth_date
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import INTERVALS, RETAKE, Action, action_by_row
from posterior_pole.referral.visit_rule import SIDES, Ruling, missing_eye, rule_on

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
_WITH_CASES = """(p.id, c.taken) IN
    (SELECT patient_id, taken FROM cases WHERE id IN (SELECT value FROM json_each(?)))"""


class Visit(NamedTuple):
    id: int
    """This is the id of its first case. Any of its cases' ids leads to it."""
    cases: list[Case]
    """The right eye comes first, then the left, and within an eye the photograph that tells most."""
    status: CaseStatus
    """This is the signed outcome, or until then the model's decision by the visit rule."""
    priority: bool
    caveat: str
    """The reason, if any, why this visit cannot clear the patient, whatever its photographs show."""
    ruling: Ruling | None
    """This is the model's answer for the photographs that are neither masked nor waiting."""
    superseded: frozenset[int]
    """These are the ids of the poor shots whose place a good one takes."""
    signoff: SignOff | None
    """This is the sign-off in force. A visit that has been reopened keeps it until it is signed again."""
    reopened: str
    """This sentence says why the sign-off no longer covers the visit, if it does not."""

    @property
    def patient(self) -> Patient:
        return self.cases[0].patient

    @property
    def taken(self) -> date:
        return self.cases[0].taken

    @property
    def age(self) -> int | None:
        """Return the patient's age on that day. A birthday that is only partly known counts as passed."""
        born, taken = real_birth_date(self.patient.birth_date), self.taken.isoformat()
        if not born[:4].isdigit() or born > taken:
            return None
        return self.taken.year - int(born[:4]) - (born[4:] > taken[4:])

    @property
    def signed(self) -> bool:
        return self.signoff is not None and not self.reopened

    @property
    def masked(self) -> bool:
        return any(case.masked for case in self.cases)

    @property
    def being_graded(self) -> bool:
        return any(case.model_says is Pending.WAITING for case in self.cases)

    @property
    def identity_question(self) -> str:
        if any(case.mixed_up for case in self.cases):
            return "possible mix-up"
        return "possible duplicate" if self.patient.may_be_duplicate else ""

    @property
    def needs_second_look(self) -> bool:
        return self.signed and self.signoff is not None and self.signoff.awaits_second_look

    @property
    def reviewable(self) -> bool:
        return self.needs_second_look or not (self.signed or self.being_graded)

    @property
    def open(self) -> bool:
        return not self.signed or self.needs_second_look or bool(self.identity_question)

    @property
    def action(self) -> Action | None:
        """Return what is to be done. A referral stands even while its visit waits to be signed again."""
        if self.signoff is None or not (self.signed or self.signoff.action.is_referral):
            return None
        if self.signoff.grade.outcome is Decision.ROUTINE and _unsigned_eye(self.signoff):
            return action_by_row(Decision.UNGRADABLE, RETAKE, self.taken, INTERVALS[RETAKE])
        return self.signoff.action

    @property
    def seen(self) -> date | None:
        """Return the day on which a specialist saw the patient, if that has been marked."""
        return self.signoff.seen if self.signoff else None

    @property
    def label(self) -> str:
        return label_of(self.status, self.priority)

    @property
    def rank(self) -> tuple[bool, bool, int, float, int]:
        """Sorting by this puts second looks first, and then the most pressing visit."""
        position = min(_ORDER[self.status], _ORDER[Pending.MASKED]) if self.masked else _ORDER[self.status]
        risk = max(case.risk_score for case in self.cases if case.id not in self.superseded)
        return not self.needs_second_look, not self.priority, position, -risk, self.id

    @property
    def sides(self) -> list[Eye | None]:
        return list(dict.fromkeys(case.eye for case in self.cases))

    def of_eye(self, eye: Eye | None) -> list[Case]:
        return [case for case in self.cases if case.eye == eye]


def select_visits(
    database: Database, condition: str = "1", values: Sequence[object] = (), *, unmasked: bool = False
) -> list[Visit]:
    """Return visits in order of arrival. The condition is as for `select_cases`, and keeps whole visits."""
    cases = select_cases(database, condition, values, unmasked=unmasked)
    signoffs = load_signoffs(database, {case.signoff_id: case.taken for case in cases if case.signoff_id})
    days: defaultdict[tuple[int, date], list[Case]] = defaultdict(list)
    for case in cases:
        days[case.patient.id, case.taken].append(case)
    return [_visit(day, signoffs) for day in days.values()]


def visits_of_cases(database: Database, case_ids: Iterable[int], *, unmasked: bool = False) -> list[Visit]:
    return select_visits(database, _WITH_CASES, [json.dumps(list(case_ids))], unmasked=unmasked)


def visits_of(store: Store, patient_id: int) -> list[Visit]:
    """Return a patient's visits, latest first."""
    with store.reading() as database:
        return latest_first(select_visits(database, "p.id = ?", [patient_id]))


def latest_first(visits: Iterable[Visit]) -> list[Visit]:
    return sorted(visits, key=lambda visit: visit.taken, reverse=True)


def retaken_eyes(database: Database, visit: Visit) -> set[Eye | None]:
    """Return the eyes that were ungradable at the visit before this one, if that was signed as a retake."""
    earlier = select_visits(database, "p.id = ? AND c.taken < ?", [visit.patient.id, visit.taken.isoformat()])
    signoff = latest_first(earlier)[0].signoff if earlier else None
    if signoff is None or signoff.grade.outcome is not Decision.UNGRADABLE:
        return set()
    return {side for side, eye in signoff.grade.eyes.items() if eye.grade is None}


def in_period(since: date | None, until: date | None) -> tuple[str, list[object]]:
    """Return the condition and values that keep the visits of these days, both of which count."""
    return "c.taken BETWEEN ? AND ?", [(since or date.min).isoformat(), (until or date.max).isoformat()]


def upload_days(database: Database, case_ids: Iterable[int]) -> dict[int, date]:
    """Return the day on which each case was first uploaded."""
    rows = database.execute(
        "SELECT case_id, substr(min(b.at), 1, 10) FROM arrivals JOIN batches b ON b.key = batch"
        " WHERE case_id IN (SELECT value FROM json_each(?)) GROUP BY case_id",
        [json.dumps(list(case_ids))],
    )
    return {case_id: date.fromisoformat(day) for case_id, day in rows}


def _visit(cases: list[Case], signoffs: Mapping[int, SignOff]) -> Visit:
    signed = [(case, signoffs[case.signoff_id]) for case in cases if case.signoff_id]
    signoff = combined(signed) if signed else None
    reopened = _why_reopened(cases, signed) if signed else ""
    shots = {case.id: case.shot for case in cases if case.shot}
    ruling = rule_on(tuple(shots.values())) if shots else None
    if signoff and not reopened:
        superseded = frozenset(id for id, (_, use) in signoff.photographs.items() if use is Use.SUPERSEDED)
        status, caveat = _signed_status(signoff)
        priority = status is Decision.URGENT
    else:
        replaced = zip(shots, ruling.superseded, strict=True) if ruling else ()
        superseded = frozenset(id for id, is_superseded in replaced if is_superseded)
        status, caveat = _unsigned_status(cases, ruling, signoff)
        signoff = signoff and signoff._replace(disagreements=())  # The visit may be masked again.
        priority = status is Decision.URGENT or bool(ruling and ruling.priority)
    caveat = _doubt_of_identity(cases) or caveat
    if caveat and status is Decision.ROUTINE:
        status = Pending.INCOMPLETE
    first_id = cases[0].id
    cases.sort(key=lambda case: (SIDES.index(case.eye), case.id in superseded, _how_telling(case)))
    return Visit(first_id, cases, status, priority, caveat, ruling, superseded, signoff, reopened)


def _why_reopened(cases: list[Case], signed: list[tuple[Case, SignOff]]) -> str:
    signoffs = list({signoff.id: signoff for _, signoff in signed}.values())
    if all(signoff.per_photograph for signoff in signoffs):
        return "" if len(signed) == len(cases) else "Only some of its photographs have been signed."
    if len(signed) < len(cases):
        return "A photograph was added after signing."
    if len(signoffs) > 1:
        return "Its photographs were signed in different visits."
    return (
        "" if covers_exactly(signoffs[0], cases) else "A photograph was moved or changed eye after signing."
    )


def _signed_status(signoff: SignOff) -> tuple[CaseStatus, str]:
    outcome, eyes = signoff.grade.outcome, signoff.grade.eyes
    if outcome is Decision.ROUTINE:  # A reviewer may clear a patient who has one eye, by saying so.
        return outcome, _unsigned_eye(signoff)
    caveat = missing_eye(list(eyes))
    if outcome is Decision.UNGRADABLE and not eyes:
        return Decision.NOT_FUNDUS, caveat
    if outcome is Decision.UNGRADABLE and caveat and all(eye.grade is not None for eye in eyes.values()):
        return Pending.INCOMPLETE, caveat
    return outcome, caveat


def _unsigned_eye(signoff: SignOff) -> str:
    """A sign-off of single photographs says nothing of an eye that none of them shows."""
    return missing_eye(list(signoff.grade.eyes)) if signoff.per_photograph else ""


def _unsigned_status(
    cases: list[Case], ruling: Ruling | None, signoff: SignOff | None
) -> tuple[CaseStatus, str]:
    pending = [case.model_says for case in cases if case.shot is None]
    statuses = [*pending, *([ruling.decision] if ruling else [])]
    if signoff and signoff.action.is_referral:
        statuses.append(signoff.grade.outcome)
    status = min(statuses, key=_ORDER.__getitem__)
    if status is Pending.MASKED and Decision.REFER in statuses:
        status = Decision.REFER
    if ruling and not pending:
        return status, ruling.caveat
    return status, missing_eye(list({case.eye for case in cases}))


def _doubt_of_identity(cases: list[Case]) -> str:
    if any(case.mixed_up for case in cases):
        return "possible mix-up"
    # The two eyes may be two people's.
    return "placeholder for an ID" if cases[0].patient.has_placeholder_id else ""


def _how_telling(case: Case) -> tuple[bool, int, bool, float]:
    """Put the most pressing photograph first, and among healthy ones that which shows the macula."""
    shot = case.shot
    if shot is None:
        return True, _ORDER[case.model_says], False, 0.0
    decision = Decision.ROUTINE if shot.lacks_only_macula else shot.decision
    off_macula = decision is Decision.ROUTINE and (shot.lacks_macula or shot.field == "disc")
    return not shot.priority, _ORDER[decision], off_macula, -case.risk_score
