"""Correct a photograph's patient, eye or date, or a patient's ID or name, under a reviewer's name."""

from datetime import date

from posterior_pole.clinic.records.amendments import Field, case_ids_of, reassign_case, record_amendment
from posterior_pole.clinic.records.cases import Case, require_case
from posterior_pole.clinic.records.merges import ConfirmationNeededError, merge_one_case, propose_merge
from posterior_pole.clinic.records.patients import (
    Patient,
    add_patient,
    claim_identifier,
    patient_with_identifier,
    require_patient,
    select_patients,
)
from posterior_pole.clinic.records.reviewers import LONGEST_NAME, require_reviewer
from posterior_pole.clinic.records.signoffs import withdraw_attendance
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import EntryError
from posterior_pole.imaging.identity import (
    EARLIEST,
    Eye,
    Identity,
    is_placeholder,
    is_plausible_date,
    normalise_id,
)


def amend_case(
    store: Store,
    case_id: int,
    identifier: str,
    eye: Eye | None,
    taken: date,
    reviewer: str,
    *,
    settle_mix_up: bool = False,
    confirmed_patient_id: int | None = None,
    seen: Case | None = None,
) -> None:
    """Set a photograph's patient ID, eye and date. An ID that is not on record makes a new patient.

    An ID that is on record raises `ConfirmationNeededError`, unless `confirmed_patient_id` is that patient's.
    If `seen` gives the case as the reviewer saw it, a change that somebody has made since is not overwritten.
    """
    reviewer = require_reviewer(reviewer)
    if not is_plausible_date(taken):
        raise EntryError(f"The date is {taken}. Give one after {EARLIEST} that is not in the future.")
    with store.writing() as database:
        case = require_case(database, case_id)
        if seen and (seen.patient.id, seen.eye, seen.taken) != (case.patient.id, case.eye, case.taken):
            raise EntryError("Somebody has changed this photograph's details meanwhile. Check them again.")
        if normalise_id(identifier) != normalise_id(case.patient.identifier):
            _move(database, case, _require_identifier(identifier), reviewer, confirmed_patient_id)
        record_amendment(database, case_id, reviewer, Field.EYE, case.eye, eye)
        record_amendment(database, case_id, reviewer, Field.DATE, case.taken, taken)
        if settle_mix_up and case.mixed_up:
            record_amendment(database, case_id, reviewer, Field.MIX_UP, "open", "settled")
        database.execute(
            "UPDATE cases SET eye = ?, taken = ?, dated = ? WHERE id = ?",
            [eye, taken.isoformat(), case.date_known or taken != case.taken, case_id],
        )
        database.execute(
            "UPDATE arrivals SET settled = settled OR ?, remark = '' WHERE case_id = ?",
            [settle_mix_up, case_id],
        )


def amend_patient(
    store: Store, patient_id: int, identifier: str, name: str, reviewer: str, *, seen: Patient | None = None
) -> None:
    """Set a patient's ID and name. Another patient's ID raises `ConfirmationNeededError` instead.

    That error holds the proposal to pass to `merge_patients`, once the reviewer has compared the two.
    If `seen` gives the patient as the reviewer saw them, a change made since is not overwritten.
    """
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        old = require_patient(database, patient_id)
        if seen and (seen.identifier, seen.name) != (old.identifier, old.name):
            raise EntryError("Somebody has changed this ID or name meanwhile. Cancel, and check them again.")
        if normalise_id(identifier) != normalise_id(old.identifier):
            other = patient_with_identifier(database, _require_identifier(identifier))
            if other and case_ids_of(database, other.id):
                raise ConfirmationNeededError(propose_merge(database, old, other))
            key = normalise_id(claim_identifier(database, identifier))
            database.execute("UPDATE patients SET key = ?1, stem = ?1 WHERE id = ?2", [key, patient_id])
            database.execute(
                "DELETE FROM possible_duplicates WHERE ? IN (patient_id, other_id)", [patient_id]
            )
        new = old._replace(identifier=_tidy(identifier), name=_tidy(name))
        query = "UPDATE patients SET code = ?, name = ? WHERE id = ?"
        database.execute(query, [new.identifier, new.name, patient_id])
        for case_id in case_ids_of(database, patient_id):
            reassign_case(database, case_id, reviewer, old, new)


def _move(database: Database, case: Case, identifier: str, reviewer: str, confirmed_id: int | None) -> None:
    target = patient_with_identifier(database, identifier)
    if target and (target.name or target.birth_date or case_ids_of(database, target.id)):
        if target.id != confirmed_id:
            raise ConfirmationNeededError(propose_merge(database, case.patient, target))
        merge_one_case(database, case.id, case.patient, target, reviewer)
    else:
        (added,) = select_patients(database, "p.id = ?", [add_patient(database, Identity(identifier))])
        reassign_case(database, case.id, reviewer, case.patient, added)
    withdraw_attendance(database, case.id, reviewer)


def _require_identifier(text: str) -> str:
    identifier = _tidy(text)
    if identifier and is_placeholder(identifier):
        raise EntryError(
            f"“{identifier}” could stand for anybody. Give the patient's own ID, or leave the ID empty."
        )
    return identifier


def _tidy(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > LONGEST_NAME:
        raise EntryError(f"Keep a patient's ID and name to {LONGEST_NAME} characters each.")
    return text
