"""Choose the patient to whom a new photograph belongs.

Joining two people's records can clear a sick one, so in doubt the photograph gets a record of its own,
marked as a namesake, and a person says whether they are one.
"""

import itertools
import random
import sqlite3

from posterior_pole.clinic.store.database import Database, folded
from posterior_pole.imaging.file_names import place_of
from posterior_pole.imaging.identity import Identity, key


def patient_for(database: Database, identity: Identity, name: str, origin: str) -> int:
    """`origin` is the upload and folder that the file `name` came in."""
    possible_duplicates = database.execute(
        "SELECT * FROM patients WHERE stem = ? ORDER BY id", [identity.stem]
    ).fetchall()
    fitting = [patient for patient in possible_duplicates if may_be(patient, identity.name, identity.born)]
    beside = [patient for patient in fitting if _has(database, patient, "origin = ?", origin)]
    proven = [patient for patient in fitting if identity.name and patient["name"]]
    # From one upload to the next, a surname or a folder's name is too little to go on.
    numbered = identity.slot is None or any(map(str.isdigit, identity.code))
    candidates = beside or proven or (fitting if numbered else [])
    if len(candidates) == 1:
        (patient,) = candidates
        if _has(database, patient, "slot = ? AND origin != ?", identity.slot, origin) or (
            identity.slot and _from_elsewhere(database, patient, name, origin)
        ):
            apart = add_patient(database, identity, patient["id"])
            database.execute(  # Its fellows, which came before the doubt arose.
                "UPDATE cases SET patient_id = ? WHERE patient_id = ? AND origin = ?",
                [apart, patient["id"], origin],
            )
            return apart
        if not _has(database, patient, "slot = ? AND name = ?", identity.slot, name):
            database.execute(
                "UPDATE patients SET name = ?, born = ? WHERE id = ?",
                [patient["name"] or identity.name, patient["born"] or identity.born, patient["id"]],
            )
            return int(patient["id"])
    return add_patient(
        database, identity, (fitting or possible_duplicates)[-1]["id"] if possible_duplicates else None
    )


def add_patient(database: Database, identity: Identity, possible_duplicate: int | None = None) -> int:
    """A code that is taken gets a number: "123 (2)"."""
    codes = itertools.chain([identity.code], (f"{identity.code} ({number})" for number in itertools.count(2)))
    code = next(code for code in codes if with_code(database, code) is None)
    added = database.execute(
        "INSERT INTO patients (code, key, stem, name, born, lot, namesake_id) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [code, key(code), identity.stem, identity.name, identity.born, random.random(), possible_duplicate],
    )
    return added.lastrowid or 0


def with_code(database: Database, code: str) -> sqlite3.Row | None:
    found: sqlite3.Row | None = database.execute(
        "SELECT * FROM patients WHERE key = ?", [key(code)]
    ).fetchone()
    return found


def same_name(one: str, other: str) -> bool:
    """In any order, case and accents; an empty name fits all."""
    return not (one and other) or _words(one) == _words(other)


def _words(name: str) -> list[str]:
    return sorted(folded(name).replace(",", " ").split())


def may_be(patient: sqlite3.Row, name: str, born: str) -> bool:
    return same_name(patient["name"], name) and len({patient["born"], born} - {""}) < 2


def _from_elsewhere(database: Database, patient: sqlite3.Row, name: str, origin: str) -> bool:
    """Whether the patient's files came in other folders, each of which may number its patients from 1."""
    query = "SELECT name FROM cases WHERE patient_id = ? AND slot IS NOT NULL AND origin != ?"
    places = [place_of(row["name"]) for row in database.execute(query, [patient["id"], origin])]
    here = place_of(name)
    # From the inside out, since the user may have chosen an outer folder this time.
    alike = (
        all(one == other for one, other in zip(place[::-1], here[::-1], strict=False)) for place in places
    )
    return bool(places) and not any(alike)


def _has(database: Database, patient: sqlite3.Row, condition: str, *values: str | None) -> bool:
    query = f"SELECT 1 FROM cases WHERE patient_id = ? AND {condition}"
    return database.execute(query, [patient["id"], *values]).fetchone() is not None
