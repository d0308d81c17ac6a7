"""Merge one patient's record, or one photograph of it, into another patient's record, and undo that."""

import json
from dataclasses import dataclass
from datetime import datetime

from posterior_pole.clinic.records.amendments import case_ids_of, reassign_case
from posterior_pole.clinic.records.patients import (
    DETAIL_COLUMNS,
    Patient,
    PatientSummary,
    claim_identifier,
    differences,
    fill_in_details,
    require_patient,
    select_patients,
    summarise,
)
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.records.signoffs import withdraw_attendance
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import normalise_id

_MERGED_CASES = """SELECT DISTINCT c.id FROM amendments a JOIN merges m ON m.id = a.merge_id
    JOIN cases c ON c.id = a.case_id AND c.patient_id = m.target_id WHERE m.id = ?"""


@dataclass(frozen=True)
class MergeProposal:
    """A reviewer compares these two patients before photographs go from the source to the target."""

    source: PatientSummary
    target: PatientSummary

    @property
    def differences(self) -> list[str]:
        return differences(self.source.patient, self.target.patient)


class ConfirmationNeededError(EntryError):
    """The patient ID that was entered is another patient's, so nothing has been changed yet."""

    def __init__(self, proposal: MergeProposal) -> None:
        identifier = proposal.target.patient.identifier
        super().__init__(f"Patient {identifier} is already on record. Compare the two patients, and confirm.")
        self.proposal = proposal


@dataclass(frozen=True)
class Merge:
    """This merge has been made, and can still be undone."""

    id: int
    at: datetime
    reviewer: str
    source: Patient
    photographs: int
    """The number of photographs that undoing it would give back to the source."""


def propose_merge(database: Database, source: Patient, target: Patient) -> MergeProposal:
    return MergeProposal(summarise(database, source), summarise(database, target))


def merge_patients(store: Store, proposal: MergeProposal, reviewer: str) -> None:
    """Merge two patients whom the reviewer has compared. The target keeps its ID."""
    with store.writing() as database:
        merge_whole_record(database, proposal, require_reviewer(reviewer))


def merge_whole_record(database: Database, proposal: MergeProposal, reviewer: str) -> None:
    source = _require_unchanged(database, proposal.source)
    target = _require_unchanged(database, proposal.target)
    filled = fill_in_details(database, target, source)
    merge_id = _add_merge(database, source, target, reviewer, whole=True, filled=filled)
    # Whoever may be a duplicate of the source may now be a duplicate of the target.
    database.execute(
        "UPDATE OR IGNORE possible_duplicates SET other_id = ? WHERE other_id = ?", [target.id, source.id]
    )
    target = require_patient(database, target.id)
    for case_id in case_ids_of(database, source.id):
        reassign_case(database, case_id, reviewer, source, target, merge_id)
    database.execute("UPDATE patients SET key = NULL WHERE id = ?", [source.id])


def merge_one_case(database: Database, case_id: int, source: Patient, target: Patient, reviewer: str) -> None:
    merge_id = _add_merge(database, source, target, reviewer, whole=False, filled=[])
    reassign_case(database, case_id, reviewer, source, target, merge_id)


def merges_into(store: Store, patient_id: int) -> list[Merge]:
    """Return the merges into this patient that can be undone, latest first."""
    with store.reading() as database:
        query = "SELECT * FROM merges WHERE target_id = ? AND NOT undone ORDER BY id DESC"
        merges = []
        for row in database.execute(query, [patient_id]).fetchall():
            (source,) = select_patients(database, "p.id = ?", [row["source_id"]])
            if moved := database.execute(_MERGED_CASES, [row["id"]]).fetchall():
                at = datetime.fromisoformat(row["at"])
                merges.append(Merge(row["id"], at, row["reviewer"], source, len(moved)))
        return merges


def merged_into(database: Database, patient_id: int) -> int:
    """Return the patient who now holds this patient's record, which is the same one unless it was merged."""
    query = "SELECT target_id FROM merges WHERE source_id = ? AND whole AND NOT undone"
    while row := database.execute(query, [patient_id]).fetchone():
        patient_id = row["target_id"]
    return patient_id


def current_patient_id(store: Store, patient_id: int) -> int:
    """Follow merges from a patient's record to the one that now holds it."""
    with store.reading() as database:
        return merged_into(database, patient_id)


def undo_merge(store: Store, merge_id: int, reviewer: str) -> None:
    """Give the merged photographs back, with their sign-offs. Those that arrived later stay."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        merge = database.execute("SELECT * FROM merges WHERE id = ? AND NOT undone", [merge_id]).fetchone()
        case_ids = [row["id"] for row in database.execute(_MERGED_CASES, [merge_id])]
        if not (merge and case_ids):
            raise EntryError("This has already been undone, or its photographs have been moved or removed.")
        database.execute("UPDATE merges SET undone = 1 WHERE id = ?", [merge_id])
        target = require_patient(database, merge["target_id"])
        source = _reopen(database, merged_into(database, merge["source_id"]))
        if source.id == target.id:
            raise EntryError("These two records have since been merged whole. Undo that merge first.")
        for detail in json.loads(merge["filled"]):
            if getattr(target, detail) == getattr(source, detail):
                query = f"UPDATE patients SET {DETAIL_COLUMNS[detail]} = '' WHERE id = ?"
                database.execute(query, [target.id])
        for case_id in case_ids:
            reassign_case(database, case_id, reviewer, target, source)
            withdraw_attendance(database, case_id, reviewer)
        if merge["whole"]:
            _ask_again(database, source, target)


def _require_unchanged(database: Database, seen: PatientSummary) -> Patient:
    """Refuse a patient whose details or photographs are no longer those that the reviewer was shown."""
    patient = require_patient(database, seen.patient.id)
    details = ["identifier", *DETAIL_COLUMNS]
    same_details = all(getattr(patient, detail) == getattr(seen.patient, detail) for detail in details)
    if not same_details or len(case_ids_of(database, patient.id)) != seen.photographs:
        raise EntryError("One of these records has changed meanwhile. Cancel, and compare them again.")
    return patient


def _add_merge(
    database: Database, source: Patient, target: Patient, reviewer: str, *, whole: bool, filled: list[str]
) -> int | None:
    return database.execute(
        "INSERT INTO merges (source_id, target_id, at, reviewer, whole, filled) VALUES (?, ?, ?, ?, ?, ?)",
        [source.id, target.id, now(), reviewer, whole, json.dumps(filled)],
    ).lastrowid


def _reopen(database: Database, patient_id: int) -> Patient:
    """Give an empty record its ID back, with a number added if another patient has taken it meanwhile."""
    (patient,) = select_patients(database, "p.id = ?", [patient_id])
    if case_ids_of(database, patient_id):
        return patient
    identifier = claim_identifier(database, patient.identifier)
    query = "UPDATE patients SET code = ?, key = ? WHERE id = ?"
    database.execute(query, [identifier, normalise_id(identifier), patient_id])
    return patient._replace(identifier=identifier)


def _ask_again(database: Database, source: Patient, target: Patient) -> None:
    """Offer the source to the other patients with its ID, since the wrong one may have been chosen."""
    database.execute(
        "INSERT OR IGNORE INTO possible_duplicates SELECT DISTINCT ?1, p.id FROM patients p"
        " JOIN cases c ON c.patient_id = p.id WHERE p.stem = ?2 AND p.id NOT IN (?1, ?3)",
        [source.id, source.source_id, target.id],
    )
