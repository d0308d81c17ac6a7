"""Choose the patient to whom a new photograph belongs.

Joining two people's records can clear a sick one, so in doubt the photograph gets a record of its own,
marked as a namesake, and a person says whether they are one.
"""

import itertools
import random
import sqlite3

from posterior_pole.clinic.identity import Identity, key
from posterior_pole.clinic.store import Database, plain


def patient_for(database: Database, identity: Identity, name: str, origin: str) -> int:
    """`origin` is the upload and folder that the file `name` came in."""
    namesakes = database.execute(
        "SELECT * FROM patients WHERE stem = ? ORDER BY id", [identity.stem]
    ).fetchall()
    fitting = [patient for patient in namesakes if _may_be(patient, identity)]
    beside = [patient for patient in fitting if _has(database, patient, "origin = ?", origin)]
    proven = [patient for patient in fitting if identity.name and patient["name"]]
    # From one upload to the next, a surname or a folder's name is too little to go on.
    numbered = identity.slot is None or any(map(str.isdigit, identity.code))
    candidates = beside or proven or (fitting if numbered else [])
    if len(candidates) == 1:
        (patient,) = candidates
        if _has(database, patient, "slot = ? AND origin != ?", identity.slot, origin):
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
    return add_patient(database, identity, (fitting or namesakes)[-1]["id"] if namesakes else None)


def add_patient(database: Database, identity: Identity, namesake: int | None = None) -> int:
    """A code that is taken gets a number: "123 (2)"."""
    codes = itertools.chain([identity.code], (f"{identity.code} ({number})" for number in itertools.count(2)))
    code = next(code for code in codes if with_code(database, code) is None)
    added = database.execute(
        "INSERT INTO patients (code, key, stem, name, born, lot, namesake_id) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [code, key(code), identity.stem, identity.name, identity.born, random.random(), namesake],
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
    return sorted(plain(name).replace(",", " ").split())


def _may_be(patient: sqlite3.Row, identity: Identity) -> bool:
    return same_name(patient["name"], identity.name) and len({patient["born"], identity.born} - {""}) < 2


def _has(database: Database, patient: sqlite3.Row, condition: str, *values: str | None) -> bool:
    query = f"SELECT 1 FROM cases WHERE patient_id = ? AND {condition}"
    return database.execute(query, [patient["id"], *values]).fetchone() is not None
