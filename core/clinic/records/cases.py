"""Read cases, without their posteriors. A case is one photograph with its decision and sign-off."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from posterior_pole.anatomy.landmarks import SURE_OF_EYE, SURE_OF_FIELD, FieldCentre
from posterior_pole.clinic.records.patients import PATIENT_COLUMNS, Patient, patient_from_row
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.clinic.store.settings import settings_in
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import eye_label
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.visit_rule import Shot, is_suspect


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
    """It is its visit's signed outcome, or the model's decision while the case is unsigned."""
    priority: bool
    risk_score: float
    shot: Shot | None
    """This is the model's answer as the visit rule takes it, or None while the case is masked or waits."""

    @property
    def signed(self) -> bool:
        return self.signoff_id is not None

    @property
    def masked(self) -> bool:
        return self.model_says is Pending.MASKED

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
        return eye_label(self.eye)


MIXED_UP = "SELECT case_id FROM arrivals WHERE fate = 'mix-up' AND NOT settled"
# A signed case stays masked until its whole visit is signed, because one eye's answer hints at the other's.
_MASKED = """p.lot < ? AND EXISTS (SELECT 1 FROM cases o LEFT JOIN readings e ON e.id = o.reading_id
    WHERE o.patient_id = p.id AND o.taken = c.taken AND o.signoff_id IS NULL AND e.decision IS NOT 'error')"""
_VIEW = f"""json_extract(r.verdict, '$.lacks_macula'), json_extract(r.verdict, '$.lacks_only_macula'),
    json_extract(r.verdict, '$.spoilt'),
    iif(json_extract(c.anatomy, '$.field_confidence') >= {SURE_OF_FIELD},
        nullif(json_extract(c.anatomy, '$.field'), '{FieldCentre.OTHER}'), NULL),
    CASE WHEN json_extract(c.anatomy, '$.right_eye') >= {SURE_OF_EYE} THEN 'right'
         WHEN json_extract(c.anatomy, '$.right_eye') <= 1 - {SURE_OF_EYE} THEN 'left' END"""
_CASES = f"""
    SELECT c.id, c.name, c.digest, c.file, c.eye, c.taken,
           c.dated, c.id IN ({MIXED_UP}), c.shown, c.signoff_id, iif({_MASKED}, 1, 0),
           r.decision, r.priority, r.need, r.grade, iif(u.use = 'not fundus', 'not_fundus', s.outcome),
           {_VIEW}, {PATIENT_COLUMNS}
    FROM cases c JOIN patients p ON p.id = c.patient_id
    LEFT JOIN readings r ON r.id = c.reading_id LEFT JOIN signoffs s ON s.id = c.signoff_id
    LEFT JOIN signed_photographs u ON u.signoff_id = c.signoff_id AND u.case_id = c.id
"""
DECISIONS = {decision.value: decision for decision in Decision}
EYES = {eye.value: eye for eye in Eye}
"""Looking a member up in these two is several times quicker than calling its enumeration."""


def select_cases(
    database: Database, condition: str = "1", values: Sequence[object] = (), *, unmasked: bool = False
) -> list[Case]:
    """Return cases in order of arrival. The SQL condition may refer to the case `c` and the patient `p`.

    Only code that shows nothing of the model's answer, such as signing, may ask for them `unmasked`.
    """
    masked_share, cases = 0 if unmasked else settings_in(database).masked_share, []
    patients: dict[int, Patient] = {}
    query = f"{_CASES} WHERE {condition} ORDER BY c.id"
    for row in database.execute(query, [masked_share, *values]):
        id, name, digest, file, eye, taken, date_known, mixed_up, shown, signoff_id, masked = row[:11]
        decision, priority, risk_score, grade, outcome, *view, patient_id = row[11:22]
        if patient_id not in patients:
            patients[patient_id] = patient_from_row(row[21:])
        model_says: CaseStatus = DECISIONS.get(decision, Pending.WAITING)
        shot = None
        if masked and decision and model_says is not Decision.ERROR:
            model_says, priority, risk_score = Pending.MASKED, 0, 0
        elif decision:
            shot = _shot(eye, decision, grade, priority, bool(is_suspect(risk_score)), *view)
        status = DECISIONS[outcome] if outcome else model_says
        cases.append(
            Case(
                id,
                patients[patient_id],
                name,
                digest,
                file,
                EYES.get(eye),
                date.fromisoformat(taken),
                bool(date_known),
                bool(mixed_up),
                bool(shown),
                signoff_id,
                model_says,
                status,
                status is Decision.URGENT if outcome else bool(priority),
                risk_score or 0.0,
                shot,
            )
        )
    return cases


@cache
def _shot(eye: str, decision: str, grade: int | None, priority: int, suspect: bool, *view: Any) -> Shot:
    lacks_macula, lacks_only_macula, spoilt, field, looks_like = view
    if decision == Decision.NOT_FUNDUS:  # Its anatomy means nothing.
        return Shot(EYES.get(eye), Decision.NOT_FUNDUS, None)
    flags = bool(priority), suspect, bool(lacks_macula), bool(lacks_only_macula)
    return Shot(EYES.get(eye), DECISIONS[decision], grade, *flags, field, EYES.get(looks_like), bool(spoilt))


def require_case(database: Database, case_id: int) -> Case:
    for case in select_cases(database, "c.id = ?", [case_id]):
        return case
    raise EntryError("This case has been deleted.")


def find_picture(store: Store, digest: str) -> Path | None:
    """Return the path of an original, but only once the grader has shown that it can be decoded."""
    with store.reading() as database:
        cases = select_cases(database, "c.digest = ?", [digest])
    return next((store.originals.path(case.file) for case in cases if case.has_picture), None)
