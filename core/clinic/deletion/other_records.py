"""Erase what other patients' records say about a patient who is being deleted."""

import re
from dataclasses import dataclass

from posterior_pole.clinic.records.amendments import Field
from posterior_pole.clinic.records.merges import merged_into
from posterior_pole.clinic.records.patients import (
    HAS_CASES,
    Patient,
    differences,
    name_words,
    select_patients,
)
from posterior_pole.clinic.store.connection import folded
from posterior_pole.clinic.store.database import Database
from posterior_pole.imaging.identity import normalise_id

ERASED_FILE_NAME = "file name deleted"
SIDES = ("old", "new")


@dataclass(frozen=True)
class Mentions:
    """These are all the normalised IDs and names that a patient has had, also in merged records."""

    source_ids: set[str]
    names: set[str]

    def appear_in(self, text: str) -> bool:
        """Tell whether a text, such as a file name, holds one of the IDs or all the words of a name."""
        text = folded(text)

        def holds(word: str) -> bool:
            return re.search(rf"(?<![^\W_]){re.escape(folded(word))}(?![^\W_])", text) is not None

        names = filter(None, map(name_words, self.names))
        return any(map(holds, self.source_ids)) or any(all(map(holds, words)) for words in names)


def erase_from_other_records(database: Database, patient_id: int) -> Mentions:
    """Erase a patient's IDs, names and file names from other records. Call it before deleting their cases."""
    records = _records_of(database, patient_id)
    mentions = _mentions(database, records)
    for record in records:
        _erase_file_names(database, record.id, mentions)
    _erase_shared_notes(database, patient_id, mentions)
    for side in SIDES:
        _erase_values(database, side, records, mentions)
    database.executemany(
        "DELETE FROM patients WHERE id = ?", [(record.id,) for record in records if record.id != patient_id]
    )
    return mentions


def _records_of(database: Database, patient_id: int) -> list[Patient]:
    """Return the patient's own record, those merged into it, and empty ones that may be theirs."""
    own = select_patients(database, "p.id = ?", [patient_id])
    empty = select_patients(database, f"p.id != ? AND NOT {HAS_CASES}", [patient_id])
    holders = {record.id: merged_into(database, record.id) for record in empty}
    same_id = {
        record.id
        for record in empty
        if holders[record.id] == record.id and any(_may_be_same(record, patient) for patient in own)
    }
    return own + [record for record in empty if holders[record.id] in {patient_id, *same_id}]


def _may_be_same(record: Patient, patient: Patient) -> bool:
    """Tell whether two records show one ID, or came with one ID and differ in no detail."""
    if patient.source_id is None or record.source_id != patient.source_id:
        return False
    same_as_shown = normalise_id(record.identifier) == normalise_id(patient.identifier)
    return same_as_shown or not differences(record, patient)


def _mentions(database: Database, records: list[Patient]) -> Mentions:
    identifiers = {value or "" for record in records for value in (record.identifier, record.source_id)}
    names = {record.name for record in records}
    for record in records:
        for side in SIDES:
            query = f"SELECT field, {side}_value FROM amendments WHERE {side}_patient_id = ?"
            for field, value in database.execute(query, [record.id]):
                (identifiers if field == Field.PATIENT else names).add(value or "")
    return Mentions(set(filter(None, map(normalise_id, identifiers))), names - {""})


def _erase_file_names(database: Database, patient_id: int, mentions: Mentions) -> None:
    """Erase the names under which photographs were uploaded before they were moved to another patient."""
    moved = database.execute(
        "SELECT DISTINCT c.id, c.name, c.origin, (SELECT old_patient_id FROM amendments"
        "  WHERE case_id = c.id AND field = 'patient' ORDER BY id LIMIT 1) = ?1 AS arrived_as_theirs"
        " FROM amendments a JOIN cases c ON c.id = a.case_id"
        " WHERE a.old_patient_id = ?1 AND c.patient_id != ?1",
        [patient_id],
    ).fetchall()
    for case in moved:
        erase = case["arrived_as_theirs"] or mentions.appear_in(case["name"])
        if erase or mentions.appear_in(case["origin"]):
            query = "UPDATE cases SET name = ?, origin = '', slot = NULL WHERE id = ?"
            database.execute(query, [ERASED_FILE_NAME, case["id"]])
        for logged in database.execute("SELECT * FROM arrivals WHERE case_id = ?", [case["id"]]).fetchall():
            if (erase and logged["name"] == case["name"]) or mentions.appear_in(
                f"{logged['name']} {logged['stem'] or ''}"
            ):
                query = "UPDATE arrivals SET name = ?, stem = NULL WHERE id = ?"
                database.execute(query, [ERASED_FILE_NAME, logged["id"]])


def _erase_shared_notes(database: Database, patient_id: int, mentions: Mentions) -> None:
    """Erase the note of a sign-off that outlives the patient, because one of its photographs was moved.

    It is theirs if it names them, or if they hold at least half of its photographs.
    """
    shared = database.execute(
        "SELECT s.id, note, 2 * count(*) >= photographs FROM cases c"
        " JOIN signed_photographs u ON case_id = c.id JOIN signoffs s ON s.id = u.signoff_id"
        " WHERE patient_id = ? AND note != '' GROUP BY s.id",
        [patient_id],
    ).fetchall()
    for signoff_id, note, mostly_theirs in shared:
        if mostly_theirs or mentions.appear_in(note):
            database.execute("UPDATE signoffs SET note = '' WHERE id = ?", [signoff_id])


def _erase_values(database: Database, side: str, records: list[Patient], mentions: Mentions) -> None:
    """Erase the patient's own values, and their ID or name where it was entered for somebody else."""
    record_ids = {record.id for record in records}
    # A numbered ID, such as "503 (2)", is given out again, so it means nobody in another's history.
    identifiers = {record.source_id for record in records} & {
        normalise_id(record.identifier) for record in records
    }
    rows = database.execute(
        f"SELECT a.id, a.field, a.{side}_value AS value, p.id AS owner, p.code, p.name FROM amendments a"
        f" LEFT JOIN patients p ON p.id = a.{side}_patient_id"
        " WHERE a.field IN ('patient', 'name') AND value != ''"
    ).fetchall()
    for row in rows:
        if row["field"] == Field.PATIENT:
            theirs, owners_own = normalise_id(row["value"]) in identifiers, row["value"] == row["code"]
        else:
            theirs, owners_own = row["value"] in mentions.names, row["value"] == row["name"]
        if row["owner"] in record_ids or (theirs and not owners_own):
            database.execute(f"UPDATE amendments SET {side}_value = NULL WHERE id = ?", [row["id"]])
