"""Sign a case. A correction is a further record; none is ever changed."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from posterior_pole.clinic.records.cases import Case, Pending, require_case
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.records.visits import visits_of
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.clinic.store.settings import settings_in
from posterior_pole.errors import AlreadySignedError, EntryError
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import recall_grade

LONGEST_NOTE = 1000


@dataclass(frozen=True)
class SignOff:
    id: int
    case_id: int
    at: datetime
    reviewer: str
    masked: bool
    """The model's answer was hidden, and had never been shown."""
    clinician_grade: ClinicianGrade
    recall: str | None
    note: str

    @property
    def signature(self) -> str:
        return f"{self.reviewer}, {self.at:%Y-%m-%d %H:%M}{', blind' if self.masked else ''}"


def sign(
    store: Store,
    case_id: int,
    clinician_grade: ClinicianGrade,
    reviewer: str,
    note: str = "",
    corrects: int | None = None,
) -> SignOff:
    """`corrects` is the id of the latest sign-off that the reviewer has seen, if there is one."""
    reviewer, note = require_reviewer(reviewer), note.strip()
    clinician_grade.require_consistent()
    if len(note) > LONGEST_NOTE:
        raise EntryError(f"The note has {len(note)} characters; keep it to {LONGEST_NOTE}.")
    if clinician_grade.lenient and not note:
        raise EntryError("This outcome is milder than the findings call for. Say why in the note.")
    with store.writing() as database:
        case = require_case(database, case_id)
        if case.status is Pending.WAITING:
            raise EntryError("This photograph is still being graded. Sign it in a moment.")
        if case.signoff_id != corrects:
            raise AlreadySignedError("This case was signed elsewhere meanwhile, so your entry was not saved.")
        if case.model_says is Decision.ERROR and clinician_grade.grade is not None:
            raise EntryError("This file cannot be read, so it cannot be graded.")
        step = recall_grade(clinician_grade.outcome, clinician_grade.grade)
        row = database.execute(
            "INSERT INTO signoffs (case_id, reading_id, at, reviewer, blind, outcome, grade, maculopathy, "
            "cataract, recall, note) SELECT id, reading_id, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM cases WHERE id = "
            "? RETURNING *",
            [
                *(now(), reviewer, case.masked and not case.shown),
                *(
                    clinician_grade.outcome,
                    clinician_grade.grade,
                    clinician_grade.maculopathy,
                    clinician_grade.cataract,
                ),
                *(None if step is None else settings_in(database).recall[step], note, case_id),
            ],
        ).fetchone()
        database.execute("UPDATE cases SET signoff_id = ? WHERE id = ?", [row["id"], case_id])
    return _signoff(row)


def needs_second_look(store: Store, case: Case) -> Case | None:
    """A photograph of this visit that was signed blind, and that the model would refer more urgently."""
    for one in next(
        (visit.cases for visit in visits_of(store, case.patient.id) if visit.taken == case.taken), []
    ):
        if (
            one.signed
            and not one.shown
            and signoffs(store, one.id)[-1].clinician_grade.overlooks(one.model_says)
        ):
            return one
    return None


def labels_of(said: ClinicianGrade) -> dict[str, int | None]:
    """As a label table has them."""
    if said.outcome is Decision.NOT_FUNDUS:
        return {"not_fundus": 1}
    labels = {"dr_grade": said.grade, "dme": said.maculopathy, "cataract": said.cataract}
    return labels | {"ungradable": said.grade is None, "not_fundus": 0}


def signoffs(store: Store, case_id: int) -> list[SignOff]:
    """The first first; the last is in force."""
    with store.reading() as database:
        return list(
            map(_signoff, database.execute("SELECT * FROM signoffs WHERE case_id = ? ORDER BY id", [case_id]))
        )


def all_signoffs(database: Database) -> dict[int, list[SignOff]]:
    by_case: dict[int, list[SignOff]] = {}
    for row in database.execute("SELECT * FROM signoffs ORDER BY id"):
        by_case.setdefault(row["case_id"], []).append(_signoff(row))
    return by_case


def recent_reviewers(store: Store) -> list[str]:
    with store.reading() as database:
        rows = database.execute("SELECT reviewer FROM signoffs ORDER BY id DESC LIMIT 1000")
        return list(dict.fromkeys(row["reviewer"] for row in rows))[:4]


def _signoff(row: sqlite3.Row) -> SignOff:
    findings = (None if row[name] is None else bool(row[name]) for name in ("maculopathy", "cataract"))
    clinician_grade = ClinicianGrade(Decision(row["outcome"]), row["grade"], *findings)
    at = datetime.fromisoformat(row["at"])
    return SignOff(
        row["id"],
        row["case_id"],
        at,
        row["reviewer"],
        bool(row["blind"]),
        clinician_grade,
        row["recall"],
        row["note"],
    )
