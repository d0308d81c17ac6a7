"""Add, find and compare patients.

A patient whose photographs have all been moved or merged away keeps an empty record for as long as an
amendment refers to it, so that the change can be undone and the patient can still be deleted.
"""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from posterior_pole.clinic.store.connection import folded
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import Identity, is_placeholder, iso_date, normalise_id, real_birth_date

PATIENT_COLUMNS = """p.id, p.code, p.stem, p.name, p.born, p.sex, p.issuer,
    p.id IN (SELECT patient_id FROM possible_duplicates)"""
HAS_CASES = "EXISTS (SELECT 1 FROM cases WHERE patient_id = p.id)"
DETAIL_COLUMNS = {"name": "name", "birth_date": "born", "sex": "sex", "issuer": "issuer"}
"""Each detail that tells people with one ID apart is mapped to its column in the table `patients`."""


class Patient(NamedTuple):
    id: int
    """The number of the record, which is never reused."""
    identifier: str
    """The patient ID as it is shown, such as "123" or "123 (2)". It is empty for an unidentified patient."""
    source_id: str | None
    """The normalised ID that the patient's files give, which is "123" for both "123" and "123 (2)"."""
    name: str
    birth_date: str
    sex: str
    issuer: str
    may_be_duplicate: bool
    """Nobody has yet said whether this is the same person as another patient with the same source ID."""

    @property
    def has_placeholder_id(self) -> bool:
        """An earlier release took IDs such as "REMOVED" for real, so this record may hold several people."""
        return self.source_id is not None and is_placeholder(self.source_id)


@dataclass(frozen=True)
class PatientSummary:
    """This helps a reviewer to recognise a patient. It holds none of the model's answers."""

    patient: Patient
    visit_dates: list[date]
    """The latest date comes first."""
    photographs: int
    latest_pictures: list[str]
    """The digests of the latest visit's photographs that can be shown."""


def patient_from_row(row: Sequence[Any]) -> Patient:
    """Make a patient from the values of `PATIENT_COLUMNS`."""
    id, identifier, source_id, name, born, sex, issuer, may_be_duplicate = row
    return Patient(
        id, identifier, source_id, name, iso_date(born) or born, sex, issuer, bool(may_be_duplicate)
    )


def select_patients(database: Database, condition: str, values: Sequence[object] = ()) -> list[Patient]:
    """Return patients, oldest record first. The SQL condition may refer to the patient `p`."""
    query = f"SELECT {PATIENT_COLUMNS} FROM patients p WHERE {condition} ORDER BY p.id"
    return [patient_from_row(row) for row in database.execute(query, values)]


def find_patient(store: Store, patient_id: int) -> Patient | None:
    """Return a patient, even one whose record is empty."""
    with store.reading() as database:
        return next(iter(select_patients(database, "p.id = ?", [patient_id])), None)


def require_patient(database: Database, patient_id: int) -> Patient:
    """Return a patient who has photographs."""
    if found := select_patients(database, f"p.id = ? AND {HAS_CASES}", [patient_id]):
        return found[0]
    raise EntryError("Somebody has just deleted this patient, or merged them with another.")


def patient_with_identifier(database: Database, identifier: str) -> Patient | None:
    return next(iter(select_patients(database, "p.key = ?", [normalise_id(identifier)])), None)


def patients_with_source_id(database: Database, source_id: str | None) -> list[Patient]:
    return select_patients(database, f"p.stem = ? AND {HAS_CASES}", [source_id])


def summarise(database: Database, patient: Patient) -> PatientSummary:
    cases = database.execute(
        "SELECT c.taken, c.digest, r.decision != 'error' AS readable FROM cases c"
        " LEFT JOIN readings r ON r.id = c.reading_id WHERE c.patient_id = ? ORDER BY c.eye DESC, c.id",
        [patient.id],
    ).fetchall()
    days = sorted({case["taken"] for case in cases}, reverse=True)
    pictures = [case["digest"] for case in cases if case["readable"] and case["taken"] == days[0]]
    return PatientSummary(patient, [date.fromisoformat(day) for day in days], len(cases), pictures)


def add_patient(database: Database, identity: Identity) -> int:
    identifier = claim_identifier(database, identity.identifier)
    details = [identity.name, identity.birth_date, identity.sex, identity.issuer]
    masking_draw = random.random()  # The patient is masked when this is below the clinic's masked share.
    added = database.execute(
        "INSERT INTO patients (code, key, stem, name, born, sex, issuer, lot)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [identifier, normalise_id(identifier), identity.source_id, *details, masking_draw],
    )
    return added.lastrowid or 0


def claim_identifier(database: Database, wanted: str) -> str:
    """Return the wanted ID, numbered as in "123 (2)" if it is in use. An empty record gives its ID up."""
    identifier, numbers = wanted, itertools.count(2)
    while select_patients(database, f"p.key = ? AND {HAS_CASES}", [normalise_id(identifier)]):
        identifier = f"{wanted} ({next(numbers)})"
    database.execute("UPDATE patients SET key = NULL WHERE key = ?", [normalise_id(identifier)])
    return identifier


def fill_in_details(database: Database, patient: Patient, source: Patient | Identity) -> list[str]:
    """Copy to a patient the details that their record lacks, and return the names of those details."""
    missing = [
        detail for detail in DETAIL_COLUMNS if getattr(source, detail) and not getattr(patient, detail)
    ]
    for detail in missing:
        query = f"UPDATE patients SET {DETAIL_COLUMNS[detail]} = ? WHERE id = ?"
        database.execute(query, [getattr(source, detail), patient.id])
    return missing


def differences(first: Patient | Identity, second: Patient | Identity) -> list[str]:
    """Name the details that both state and that disagree. A placeholder counts as not stated."""
    stated = {
        "name": (name_words(first.name), name_words(second.name)),
        "sex": (first.sex, second.sex),
        "issuer of the ID": (normalise_id(first.issuer), normalise_id(second.issuer)),
    }
    differing = [detail for detail, values in stated.items() if all(values) and values[0] != values[1]]
    shorter, longer = sorted(map(real_birth_date, (first.birth_date, second.birth_date)), key=len)
    return differing if longer.startswith(shorter) else [*differing, "date of birth"]


def name_words(name: str) -> list[str]:
    """Return a name in a form that ignores word order, case and accents. A placeholder has no words."""
    return [] if is_placeholder(name) else sorted(folded(name).replace(",", " ").split())
