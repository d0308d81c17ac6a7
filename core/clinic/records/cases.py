"""A case is one photograph. Here it is read as a list needs it, without its posteriors."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.clinic.store.settings import settings_in
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.recall import recall_grade


class Pending(StrEnum):
    """Why there is no decision to show."""

    MASKED = "blind"
    WAITING = "waiting"
    INCOMPLETE = "incomplete"

    @property
    def label(self) -> str:
        return {"blind": "Answer hidden", "waiting": "Being graded", "incomplete": "Not cleared"}[self]


CaseStatus = Decision | Pending


def label_of(status: CaseStatus, priority: bool) -> str:
    return Verdict(status, (), priority=priority).label if isinstance(status, Decision) else status.label


class Patient(NamedTuple):
    id: int
    code: str
    name: str
    born: str
    possible_duplicate_id: int | None

    @property
    def birthday(self) -> str:
        return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", self.born)


class Case(NamedTuple):  # A worklist makes tens of thousands, which frozen dataclasses are too slow for.
    """While a case is blind, nothing here tells the model's answer."""

    id: int
    patient: Patient
    name: str
    digest: str
    file: str
    eye: Eye | None
    taken: date
    dated: bool
    mixed_up: bool
    shown: bool
    signoff_id: int | None
    model_says: CaseStatus
    status: CaseStatus
    """The signed outcome, and until then what the model says."""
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
    def who(self) -> str:
        """The patient's code, or else the file's name."""
        return self.patient.code or self.name

    @property
    def side(self) -> str:
        return f"{self.eye.capitalize()} eye" if self.eye else "Eye not known"


MIXED_UP = "SELECT case_id FROM arrivals WHERE fate = 'mix-up' AND NOT settled"
# A signed case stays blind until its whole visit is signed, since one answer hints at the next.
_MASKED = """p.lot < ? AND EXISTS (SELECT 1 FROM cases o LEFT JOIN readings e ON e.id = o.reading_id
    WHERE o.patient_id = p.id AND o.taken = c.taken AND o.signoff_id IS NULL AND e.decision IS NOT 'error')"""
_CASES = f"""
    SELECT p.id, p.code, p.name, p.born, p.namesake_id, c.id, c.name, c.digest, c.file, c.eye, c.taken,
           c.dated, c.id IN ({MIXED_UP}), c.shown, c.signoff_id, iif({_MASKED}, 1, 0),
           r.decision, r.priority, r.need, r.grade, s.outcome, s.grade, s.recall
    FROM cases c JOIN patients p ON p.id = c.patient_id
    LEFT JOIN readings r ON r.id = c.reading_id LEFT JOIN signoffs s ON s.id = c.signoff_id
"""
_DECISIONS = {decision.value: decision for decision in Decision}
_EYES = {eye.value: eye for eye in Eye}


def select_cases(database: Database, condition: str = "1", values: Sequence[object] = ()) -> list[Case]:
    """In order of arrival. The condition may name the case `c` and the patient `p`."""
    chosen, cases = settings_in(database), []
    for row in database.execute(f"{_CASES} WHERE {condition} ORDER BY c.id", [chosen.masked_share, *values]):
        id, name, digest, file, eye, taken, dated, mixed_up, shown, signoff_id, masked = row[5:16]
        decision, priority, risk_score, grade, outcome, signed_grade, recall = row[16:]
        model_says: CaseStatus = _DECISIONS.get(decision, Pending.WAITING)
        if masked and model_says not in (Pending.WAITING, Decision.ERROR):
            model_says, priority, risk_score = Pending.MASKED, 0, 0
        status, step = model_says, None
        if outcome:
            status = _DECISIONS[outcome]
            priority, step = status is Decision.URGENT, recall_grade(status, signed_grade)
        elif isinstance(model_says, Decision):
            step = recall_grade(model_says, grade)
            recall = None if step is None else chosen.recall[step]
        cases.append(
            Case(
                id,
                Patient(*row[:5]),
                name,
                digest,
                file,
                _EYES.get(eye),
                date.fromisoformat(taken),
                bool(dated),
                bool(mixed_up),
                bool(shown),
                signoff_id,
                model_says,
                status,
                bool(priority),
                risk_score or 0.0,
                step,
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
    """The original, once the grader has shown that it can be decoded."""
    with store.reading() as database:
        cases = select_cases(database, "c.digest = ?", [digest])
    return next((store.originals.path(case.file) for case in cases if case.has_picture), None)


def mark_shown(store: Store, cases: Iterable[Case]) -> None:
    """Call this with whatever is about to be shown: a later sign-off of it is not blind."""
    fresh = [case.id for case in cases if isinstance(case.model_says, Decision) and not case.shown]
    if fresh:
        with store.writing() as database:
            query = "UPDATE cases SET shown = 1 WHERE id IN (SELECT value FROM json_each(?))"
            database.execute(query, [json.dumps(fresh)])
