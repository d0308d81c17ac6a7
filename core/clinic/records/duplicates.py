"""Keep track of patients who share an ID, until a person says whether they are the same person."""

from collections import Counter
from collections.abc import Iterable, Sequence

from posterior_pole.clinic.records.amendments import Field, case_ids_of, record_amendment
from posterior_pole.clinic.records.merges import MergeProposal, merge_whole_record, propose_merge
from posterior_pole.clinic.records.patients import (
    Patient,
    differences,
    patients_with_source_id,
    require_patient,
    select_patients,
)
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import EntryError


def mark_possible_duplicates(database: Database, patient_id: int, others: Iterable[Patient]) -> None:
    pairs = [(patient_id, other.id) for other in others]
    database.executemany("INSERT INTO possible_duplicates VALUES (?, ?)", pairs)


def possible_duplicates(store: Store, patient: Patient) -> list[MergeProposal]:
    """Return a proposed merge for every patient on record who may be the same person as this one."""
    with store.reading() as database:
        return [propose_merge(database, patient, other) for other in _candidates(database, patient)]


def mark_different_people(store: Store, patient_id: int, reviewer: str) -> None:
    """Record that a patient is none of their possible duplicates."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        if require_patient(database, patient_id).may_be_duplicate:
            database.execute("DELETE FROM possible_duplicates WHERE patient_id = ?", [patient_id])
            for case_id in case_ids_of(database, patient_id):
                record_amendment(database, case_id, reviewer, Field.POSSIBLE_DUPLICATE, "open", "ruled out")


def returning_patients(store: Store, uploaded: Sequence[Patient]) -> list[MergeProposal]:
    """Among all the patients of one upload, return those who can only be one earlier patient."""
    uploaded_ids = {patient.id for patient in uploaded}
    with store.reading() as database:
        matches = [
            (patient, earlier)
            for patient in uploaded
            if (earlier := _only_candidate(database, patient)) and earlier.id not in uploaded_ids
        ]
        claims = Counter(earlier.id for _, earlier in matches)
        return [propose_merge(database, *match) for match in matches if claims[match[1].id] == 1]


def merge_returning_patients(store: Store, proposals: Iterable[MergeProposal], reviewer: str) -> None:
    """Merge all the pairs that `returning_patients` gave and the reviewer has seen, or else none of them."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        for proposal in proposals:
            earlier = _only_candidate(database, require_patient(database, proposal.source.patient.id))
            if earlier is None or earlier.id != proposal.target.patient.id:
                raise EntryError("These records have changed meanwhile. Cancel, and look at the list again.")
            merge_whole_record(database, proposal, reviewer)


def _candidates(database: Database, patient: Patient) -> list[Patient]:
    condition = "p.id IN (SELECT other_id FROM possible_duplicates WHERE patient_id = ?)"
    return select_patients(database, condition, [patient.id])


def _only_candidate(database: Database, patient: Patient) -> Patient | None:
    """Return the possible duplicate, if no detail differs and nobody else with that ID fits as well."""
    compatible = [
        other
        for other in patients_with_source_id(database, patient.source_id)
        if other.id != patient.id and not differences(patient, other)
    ]
    if len(compatible) == 1 and compatible == _candidates(database, patient):
        return compatible[0]
    return None
