"""Keep the history of changes to each case's patient, eye and date.

An amendment that holds an ID or a name also says whose it is, so that deleting that patient can erase it.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from posterior_pole.clinic.records.patients import Patient, select_patients
from posterior_pole.clinic.store.database import Database, Store, now


class Field(StrEnum):
    PATIENT = "patient"
    NAME = "name"
    EYE = "eye"
    DATE = "date"
    MIX_UP = "mix-up"
    POSSIBLE_DUPLICATE = "possible duplicate"


@dataclass(frozen=True)
class Amendment:
    """One change to one case. A value is "" if there was none, and None if its patient has been deleted."""

    at: datetime
    reviewer: str
    """It is empty only in amendments from a release that did not ask for a name."""
    field: Field
    old_value: str | None
    new_value: str | None

    @property
    def change(self) -> str:
        values = (self.old_value, self.new_value)
        old, new = ("[deleted]" if value is None else value or "none" for value in values)
        return f"{self.field} changed from {old} to {new}"


def amendments(store: Store, case_id: int) -> list[Amendment]:
    """Return a case's amendments, oldest first."""
    with store.reading() as database:
        rows = database.execute(
            "SELECT at, reviewer, field, old_value, new_value FROM amendments WHERE case_id = ? ORDER BY id",
            [case_id],
        )
        return [
            Amendment(datetime.fromisoformat(at), reviewer, Field(field), *values)
            for at, reviewer, field, *values in rows
        ]


def former_patients(store: Store, case_id: int) -> list[Patient]:
    """Return the identified patients who had this case before, other than those merged into another."""
    with store.reading() as database:
        return select_patients(
            database,
            "p.id IN (SELECT old_patient_id FROM amendments WHERE case_id = ?1) AND p.code != ''"
            " AND p.id != (SELECT patient_id FROM cases WHERE id = ?1)"
            " AND NOT EXISTS (SELECT 1 FROM merges WHERE source_id = p.id AND whole AND NOT undone)",
            [case_id],
        )


def record_amendment(
    database: Database,
    case_id: int,
    reviewer: str,
    field: Field,
    old: object,
    new: object,
    patient_ids: tuple[int | None, int | None] = (None, None),
    merge_id: int | None = None,
) -> None:
    """Record a change, unless the values are equal. `patient_ids` says whose the old and new values are."""
    if old != new:
        database.execute(
            "INSERT INTO amendments (case_id, at, reviewer, field, old_value, new_value, old_patient_id,"
            " new_patient_id, merge_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [case_id, now(), reviewer, field, str(old or ""), str(new or ""), *patient_ids, merge_id],
        )


def reassign_case(
    database: Database, case_id: int, reviewer: str, old: Patient, new: Patient, merge_id: int | None = None
) -> None:
    """Give a case to `new`, who may be `old` under another ID or name, and record what that changes."""
    ids = (old.id, new.id)
    record_amendment(
        database, case_id, reviewer, Field.PATIENT, old.identifier, new.identifier, ids, merge_id
    )
    record_amendment(database, case_id, reviewer, Field.NAME, old.name, new.name, ids, merge_id)
    # This comes last, because a patient without cases is deleted unless an amendment refers to them.
    database.execute("UPDATE cases SET patient_id = ? WHERE id = ?", [new.id, case_id])


def case_ids_of(database: Database, patient_id: int) -> list[int]:
    return [row["id"] for row in database.execute("SELECT id FROM cases WHERE patient_id = ?", [patient_id])]
