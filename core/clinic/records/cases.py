"""Read cases, without their posteriors. A case is one photograph with its decision and sign-off."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from posterior_pole.clinic.records.patients import PATIENT_COLUMNS, Patient, patient_from_row
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.clinic.store.settings import settings_in
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.recall import recall_grade


class Pending(StrEnum):
    """The reason why a case or visit has no decision to show."""

    MASKED = "blind"
    WAITING = "waiting"
    INCOMPLETE = "incomplete"

    @property
    def label(self) -> str:
        return {"blind": "Masked", "waiting": "Being graded", "incomplete": "Not cleared"}[self]


CaseStatus = Decision | Pending


def label_of(status: CaseStatus, priority: bool) -> str:
    return Verdict(status, (), priority=priority).label if isinstance(status, Decision) else status.label


class Case(NamedTuple):  # A worklist makes tens of thousands, and frozen dataclasses are too slow for that.
    """One photograph on record. While it is masked, no field reveals the model's answer."""

    id: int
    patient: Patient
    name: str
    """The file name as it was uploaded, with its folders."""
    digest: str
    file: str
    eye: Eye | None
    taken: date
    date_known: bool
    """It is false when `taken` is only the day of upload."""
    mixed_up: bool
    """The same photograph also came under another patient, eye or date, and nobody has settled that."""
    shown: bool
    """The model's answer has been on a screen or in an export."""
    signoff_id: int | None
    model_says: CaseStatus
    status: CaseStatus
    """It is the signed outcome, or the model's decision while the case is unsigned."""
    priority: bool
    risk_score: float
    recall_grade: int | None
    recall: str | None

    @property
    def signed(self) -> bool:
        return self.signoff_id is not None

    @property
    def masked(self) -> bool:
        return self.model_says is Pending.MASKED

    @property
    def reviewable(self) -> bool:
        return not self.signed and self.status is not Pending.WAITING

    @property
    def has_picture(self) -> bool:
        return self.model_says not in (Decision.ERROR, Pending.WAITING)

    @property
    def label(self) -> str:
        return label_of(self.status, self.priority)

    @property
    def display_name(self) -> str:
        """The patient ID, or the file name if the patient is not identified."""
        return self.patient.identifier or self.name

    @property
    def eye_label(self) -> str:
        return f"{self.eye.capitalize()} eye" if self.eye else "Eye not known"


MIXED_UP = "SELECT case_id FROM arrivals WHERE fate = 'mix-up' AND NOT settled"
# A signed case stays masked until its whole visit is signed, because one eye's answer hints at the other's.
_MASKED = """p.lot < ? AND EXISTS (SELECT 1 FROM cases o LEFT JOIN readings e ON e.id = o.reading_id
    WHERE o.patient_id = p.id AND o.taken = c.taken AND o.signoff_id IS NULL AND e.decision IS NOT 'error')"""
_CASES = f"""
    SELECT c.id, c.name, c.digest, c.file, c.eye, c.taken,
           c.dated, c.id IN ({MIXED_UP}), c.shown, c.signoff_id, iif({_MASKED}, 1, 0),
           r.decision, r.priority, r.need, r.grade, s.outcome, s.grade, s.recall, {PATIENT_COLUMNS}
    FROM cases c JOIN patients p ON p.id = c.patient_id
    LEFT JOIN readings r ON r.id = c.reading_id LEFT JOIN signoffs s ON s.id = c.signoff_id
"""
_DECISIONS = {decision.value: decision for decision in Decision}
_EYES = {eye.value: eye for eye in Eye}


def select_cases(database: Database, condition: str = "1", values: Sequence[object] = ()) -> list[Case]:
    """Return cases in order of arrival. The SQL condition may refer to the case `c` and the patient `p`."""
    settings, cases = settings_in(database), []
    patients: dict[int, Patient] = {}
    query = f"{_CASES} WHERE {condition} ORDER BY c.id"
    for row in database.execute(query, [settings.masked_share, *values]):
        id, name, digest, file, eye, taken, date_known, mixed_up, shown, signoff_id, masked = row[:11]
        decision, priority, risk_score, grade, outcome, signed_grade, recall, patient_id = row[11:19]
        if patient_id not in patients:
            patients[patient_id] = patient_from_row(row[18:])
        model_says: CaseStatus = _DECISIONS.get(decision, Pending.WAITING)
        if masked and model_says not in (Pending.WAITING, Decision.ERROR):
            model_says, priority, risk_score = Pending.MASKED, 0, 0
        status, grade_for_recall = model_says, None
        if outcome:
            status = _DECISIONS[outcome]
            priority, grade_for_recall = status is Decision.URGENT, recall_grade(status, signed_grade)
        elif isinstance(model_says, Decision):
            grade_for_recall = recall_grade(model_says, grade)
            recall = None if grade_for_recall is None else settings.recall[grade_for_recall]
        cases.append(
            Case(
                id,
                patients[patient_id],
                name,
                digest,
                file,
                _EYES.get(eye),
                date.fromisoformat(taken),
                bool(date_known),
                bool(mixed_up),
                bool(shown),
                signoff_id,
                model_says,
                status,
                bool(priority),
                risk_score or 0.0,
                grade_for_recall,
                recall,
            )
        )
    return cases


def require_case(database: Database, case_id: int) -> Case:
    for case in select_cases(database, "c.id = ?", [case_id]):
        return case
    raise EntryError("This case has been deleted.")


def find_case(store: Store, case_id: int) -> Case | None:
    with store.reading() as database:
        return next(iter(select_cases(database, "c.id = ?", [case_id])), None)


def find_picture(store: Store, digest: str) -> Path | None:
    """Return the path of an original, but only once the grader has shown that it can be decoded."""
    with store.reading() as database:
        cases = select_cases(database, "c.digest = ?", [digest])
    return next((store.originals.path(case.file) for case in cases if case.has_picture), None)
