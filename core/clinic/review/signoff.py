"""Sign a case. An amendment adds a record, and no sign-off is ever changed."""

import sqlite3
from dataclasses import asdict, dataclass
from datetime import datetime

from posterior_pole.clinic.records.cases import Pending, require_case
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.review.masking import counts_as_masked
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.clinic.store.settings import settings_in
from posterior_pole.errors import AlreadySignedError, EntryError
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import recall_grade

LONGEST_NOTE = 1000
_INSERT = """
    INSERT INTO signoffs
        (case_id, reading_id, at, reviewer, blind, outcome, grade, maculopathy, cataract, recall, note)
    SELECT id, reading_id, :at, :reviewer, :masked, :outcome, :grade, :maculopathy, :cataract, :recall, :note
    FROM cases WHERE id = :case_id RETURNING *
"""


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
        signature = f"{self.reviewer} on {self.at:%Y-%m-%d at %H:%M}"
        return f"{signature}, masked to the model's answer" if self.masked else signature


def sign(
    store: Store,
    case_id: int,
    clinician_grade: ClinicianGrade,
    reviewer: str,
    note: str = "",
    amends: int | None = None,
) -> SignOff:
    """Record a sign-off. To amend a signed case, pass the id of its current sign-off as `amends`."""
    reviewer, note = require_reviewer(reviewer), note.strip()
    clinician_grade.require_consistent()
    if len(note) > LONGEST_NOTE:
        raise EntryError(f"The note has {len(note)} characters; keep it to {LONGEST_NOTE}.")
    if clinician_grade.under_refers and not note:
        raise EntryError("This outcome is milder than the findings call for. Say why in the note.")
    with store.writing() as database:
        case = require_case(database, case_id)
        if case.status is Pending.WAITING:
            raise EntryError("This photograph is still being graded. Sign it in a moment.")
        if case.signoff_id != amends:
            raise AlreadySignedError("This case was signed elsewhere meanwhile, so your entry was not saved.")
        if not case.has_picture and clinician_grade.grade is not None:
            raise EntryError("There is no photograph to grade. Sign it as ungradable, or upload it again.")
        grade = recall_grade(clinician_grade.outcome, clinician_grade.grade)
        values = asdict(clinician_grade) | {
            "case_id": case_id,
            "at": now(),
            "reviewer": reviewer,
            "masked": counts_as_masked(case),
            "recall": None if grade is None else settings_in(database).recall[grade],
            "note": note,
        }
        row = database.execute(_INSERT, values).fetchone()
        database.execute("UPDATE cases SET signoff_id = ? WHERE id = ?", [row["id"], case_id])
    return _from_row(row)


def labels_of(clinician_grade: ClinicianGrade) -> dict[str, int | None]:
    """Return a clinician's grade as the columns of a label table."""
    if clinician_grade.outcome is Decision.NOT_FUNDUS:
        return {"not_fundus": 1}
    return {
        "dr_grade": clinician_grade.grade,
        "dme": clinician_grade.maculopathy,
        "cataract": clinician_grade.cataract,
        "ungradable": clinician_grade.grade is None,
        "not_fundus": 0,
    }


def signoffs(store: Store, case_id: int) -> list[SignOff]:
    """Return a case's sign-offs, oldest first. The last is current."""
    with store.reading() as database:
        return signoffs_in(database, case_id)


def signoffs_in(database: Database, case_id: int) -> list[SignOff]:
    rows = database.execute("SELECT * FROM signoffs WHERE case_id = ? ORDER BY id", [case_id])
    return [_from_row(row) for row in rows]


def all_signoffs(database: Database) -> dict[int, list[SignOff]]:
    """Return every case's sign-offs by the case's id, oldest first."""
    by_case: dict[int, list[SignOff]] = {}
    for row in database.execute("SELECT * FROM signoffs ORDER BY id"):
        by_case.setdefault(row["case_id"], []).append(_from_row(row))
    return by_case


def recent_reviewers(store: Store) -> list[str]:
    """Return the last four people to sign, the latest first."""
    with store.reading() as database:
        rows = database.execute("SELECT reviewer FROM signoffs ORDER BY id DESC LIMIT 1000")
        return list(dict.fromkeys(row["reviewer"] for row in rows))[:4]


def _from_row(row: sqlite3.Row) -> SignOff:
    findings = (None if row[name] is None else bool(row[name]) for name in ("maculopathy", "cataract"))
    return SignOff(
        id=row["id"],
        case_id=row["case_id"],
        at=datetime.fromisoformat(row["at"]),
        reviewer=row["reviewer"],
        masked=bool(row["blind"]),
        clinician_grade=ClinicianGrade(Decision(row["outcome"]), row["grade"], *findings),
        recall=row["recall"],
        note=row["note"],
    )
