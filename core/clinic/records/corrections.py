"""Correct whose eye a photograph shows, and when. Each change is recorded with its case."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from posterior_pole.clinic.records.cases import Case, Patient, require_case, select_cases
from posterior_pole.clinic.records.patient_matching import add_patient, may_be, same_name, with_code
from posterior_pole.clinic.records.reviewers import LONGEST_NAME
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import EARLIEST, Eye, Identity, key, plausible


@dataclass(frozen=True)
class Amendment:
    at: datetime
    reviewer: str
    change: str


def amend_case(
    store: Store,
    case_id: int,
    code: str,
    eye: Eye | None,
    taken: date,
    reviewer: str = "",
    *,
    sure: bool = False,
) -> None:
    """Give the photograph to the patient with this code, who is added if new.

    Only a reviewer who is `sure` settles a mix-up, or moves it to a patient of another name or birthday.
    """
    code = _tidy(code)
    if not plausible(taken):
        raise EntryError(f"The date is {taken}; give one after {EARLIEST} that is not in the future.")
    with store.writing() as database:
        case = require_case(database, case_id)
        patient = case.patient.id
        if key(code) != key(case.patient.code):
            known = with_code(database, code)
            if known and not (sure or may_be(known, case.patient.name, case.patient.born)):
                raise EntryError(
                    f"Patient {code} has another name or birthday. If it is theirs, confirm that in Details."
                )
            patient = known["id"] if known else add_patient(database, Identity(code))
            _record(database, case, reviewer, "name", case.patient.name, known["name"] if known else "")
            _record(database, case, reviewer, "patient", case.patient.code, code)
        _record(database, case, reviewer, "eye", case.eye, eye)
        _record(database, case, reviewer, "date", case.taken, taken)
        if sure and case.mixed_up:
            _record(database, case, reviewer, "mix-up", "open", "settled")
        database.execute(
            "UPDATE cases SET patient_id = ?, eye = ?, taken = ?, dated = ? WHERE id = ?",
            [patient, eye, taken.isoformat(), case.dated or taken != case.taken, case_id],
        )
        database.execute(
            "UPDATE arrivals SET settled = settled OR ?, remark = '' WHERE case_id = ?", [sure, case_id]
        )


def amend_patient(store: Store, patient_id: int, code: str, name: str, reviewer: str = "") -> int:
    """Rename a patient. If another has this code, the two become that one, whose id is returned."""
    code, name = _tidy(code), _tidy(name)
    with store.writing() as database:
        cases = select_cases(database, "p.id = ?", [patient_id])
        if not cases:
            raise EntryError("This patient has been deleted.")
        old, other = cases[0].patient, with_code(database, code)
        if other and other["id"] != patient_id:
            if not same_name(other["name"], name):
                raise EntryError(
                    f"Patient {code} is {other['name']}. To join the two, first give them one name."
                )
            name, code = other["name"] or name, other["code"]
            database.execute(
                "UPDATE patients SET namesake_id = ? WHERE namesake_id = ?", [other["id"], patient_id]
            )
            database.execute(
                "UPDATE cases SET patient_id = ? WHERE patient_id = ?", [other["id"], patient_id]
            )
            patient_id = other["id"]
        elif key(code) != key(old.code):
            query = "UPDATE patients SET key = ?1, stem = ?1, namesake_id = NULL WHERE id = ?2"
            database.execute(query, [key(code), patient_id])
        database.execute(
            "UPDATE patients SET code = ?, name = ?, namesake_id = nullif(namesake_id, id) WHERE id = ?",
            [code, name, patient_id],
        )
        for case in cases:
            _record(database, case, reviewer, "patient", old.code, code)
            _record(database, case, reviewer, "name", old.name, name)
    return patient_id


def resolve_possible_duplicate(store: Store, patient_id: int, same: bool, reviewer: str = "") -> int:
    """Answer whether a patient is the one whose code they share. Returns the id that they have now."""
    with store.writing() as database:
        pair = database.execute(
            "SELECT p.name, q.code FROM patients p JOIN patients q ON q.id = p.namesake_id WHERE p.id = ?",
            [patient_id],
        ).fetchone()
        if not same:
            database.execute("UPDATE patients SET namesake_id = NULL WHERE id = ?", [patient_id])
    return (
        amend_patient(store, patient_id, pair["code"], pair["name"], reviewer)
        if same and pair
        else patient_id
    )


def join_returning(store: Store, patients: Iterable[Patient], reviewer: str = "") -> None:
    """Join each with its namesake, but for those whose name or birthday differs."""
    for patient in patients:
        with store.reading() as database:
            other = database.execute(
                "SELECT * FROM patients WHERE id = ?", [patient.possible_duplicate_id]
            ).fetchone()
        if other and may_be(other, patient.name, patient.born):
            resolve_possible_duplicate(store, patient.id, True, reviewer)


def amendments(store: Store, case_id: int) -> list[Amendment]:
    with store.reading() as database:
        rows = database.execute("SELECT * FROM amendments WHERE case_id = ? ORDER BY id", [case_id])
        return [Amendment(datetime.fromisoformat(row["at"]), row["reviewer"], row["change"]) for row in rows]


def _tidy(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > LONGEST_NAME:
        raise EntryError(f"Keep a patient's ID and name to {LONGEST_NAME} characters each.")
    return text


def _record(database: Database, case: Case, reviewer: str, what: str, old: object, new: object) -> None:
    if old != new:
        database.execute(
            "INSERT INTO amendments (case_id, at, reviewer, change) VALUES (?, ?, ?, ?)",
            [case.id, now(), reviewer, f"{what} changed from {old or 'none'} to {new or 'none'}"],
        )
