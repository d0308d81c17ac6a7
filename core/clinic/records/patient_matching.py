"""Choose the patient to whom a newly uploaded photograph belongs.

Merging two people's records can clear a sick person. So in any doubt the photograph gets a record of its own,
which is marked as a possible duplicate until a person decides.
"""

from posterior_pole.clinic.records.duplicates import mark_possible_duplicates
from posterior_pole.clinic.records.patients import (
    Patient,
    add_patient,
    differences,
    fill_in_details,
    name_words,
    patients_with_source_id,
)
from posterior_pole.clinic.store.database import Database
from posterior_pole.imaging.file_names import grouping_folders
from posterior_pole.imaging.identity import Identity


def patient_for(database: Database, identity: Identity, file_name: str, origin: str) -> int:
    """Find or add the patient of a file. `origin` stands for the upload and folder that the file came in."""
    sharing_the_id = patients_with_source_id(database, identity.source_id)
    compatible = [patient for patient in sharing_the_id if not differences(patient, identity)]
    match = _only_match(database, identity, compatible, origin)
    in_doubt = match is not None and _may_be_another_person(database, match, identity, file_name, origin)
    same_file_name = ("slot = ? AND name = ?", identity.eye_and_date_in_name, file_name)
    if match and not in_doubt and not _has_case(database, match, *same_file_name):
        fill_in_details(database, match, identity)
        return match.id
    added = add_patient(database, identity)
    mark_possible_duplicates(database, added, compatible or sharing_the_id)
    if match and in_doubt:
        # Earlier files from this folder go with this one, unless a reviewer has signed or placed them.
        database.execute(
            "UPDATE cases SET patient_id = ? WHERE patient_id = ? AND origin = ? AND signoff_id IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM amendments WHERE case_id = cases.id AND field = 'patient')",
            [added, match.id, origin],
        )
    return added


def _only_match(
    database: Database, identity: Identity, compatible: list[Patient], origin: str
) -> Patient | None:
    """Return the patient who matches by folder, or else by name, or else by ID, unless several do."""
    same_folder = [patient for patient in compatible if _has_case(database, patient, "origin = ?", origin)]
    same_name = [patient for patient in compatible if identity.name and name_words(patient.name)]
    candidates = same_folder or same_name or compatible
    if len(candidates) != 1:
        return None
    (patient,) = candidates
    return patient if same_folder or same_name or _id_is_enough(identity, patient) else None


def _id_is_enough(identity: Identity, patient: Patient) -> bool:
    if (identity.issuer and not patient.issuer) or (identity.sex and not patient.sex):
        return False  # The record may be another issuer's or another sex's, without saying so.
    from_tags = identity.eye_and_date_in_name is None
    return from_tags or any(map(str.isdigit, identity.identifier))  # A surname is too little to go on.


def _may_be_another_person(
    database: Database, patient: Patient, identity: Identity, file_name: str, origin: str
) -> bool:
    """Tell whether an ID from a file name may have been used twice, as when each folder numbers from 1."""
    if identity.eye_and_date_in_name is None:
        return False
    if _has_case(database, patient, "slot = ? AND origin != ?", identity.eye_and_date_in_name, origin):
        return True
    query = "SELECT name FROM cases WHERE patient_id = ? AND slot IS NOT NULL AND origin != ?"
    earlier = [row["name"] for row in database.execute(query, [patient.id, origin])]
    return bool(earlier) and not any(_in_same_folders(name, file_name) for name in earlier)


def _in_same_folders(first: str, second: str) -> bool:
    """Compare two files' folders from the inside out, since one upload may include more outer folders."""
    pairs = zip(reversed(grouping_folders(first)), reversed(grouping_folders(second)), strict=False)
    return all(folder == other for folder, other in pairs)


def _has_case(database: Database, patient: Patient, condition: str, *values: str | None) -> bool:
    query = f"SELECT 1 FROM cases WHERE patient_id = ? AND {condition}"
    return database.execute(query, [patient.id, *values]).fetchone() is not None
