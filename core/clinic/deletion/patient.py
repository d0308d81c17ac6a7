"""Delete a patient's record, and every trace of them elsewhere in the data folder."""

from dataclasses import dataclass

import numpy as np

from posterior_pole.clinic.deletion.label_tables import TableErasure
from posterior_pole.clinic.deletion.other_records import erase_from_other_records
from posterior_pole.clinic.deletion.photograph import record_deletion
from posterior_pole.clinic.deletion.retraining import erase_from_job_messages, erase_from_training_histories
from posterior_pole.clinic.deletion.traces import Traces
from posterior_pole.clinic.deletion.uploads import erase_from_moved_originals, erase_from_uploads
from posterior_pole.clinic.records.amendments import case_ids_of
from posterior_pole.clinic.records.patients import select_patients
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.retraining.label_tables import uploaded_tables
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import EntryError

_POSSIBLE_DUPLICATES = """p.id IN (SELECT patient_id FROM possible_duplicates WHERE other_id = ?1
    UNION SELECT other_id FROM possible_duplicates WHERE patient_id = ?1)"""


@dataclass(frozen=True)
class Deletion:
    """This says what a deletion changed beyond the patient's record, and what a person must still check."""

    changed_tables: list[str]
    tables_without_labels: list[str]
    doubtful_tables: list[str]
    """Each has a patient with the same short ID, but none of this patient's photographs."""
    possible_duplicates: list[str]
    """Each is the ID of a record that may be this patient's too, since nobody has said either way."""
    mentioning_cases: list[str]
    """Each is another record's photograph whose file name or signed note names this patient."""

    @property
    def notes(self) -> list[str]:
        return [
            *(
                f"Patient {identifier} came with the same ID, and is still on record. "
                "If it is the same person, delete that record too."
                for identifier in self.possible_duplicates
            ),
            *(f"The patient was also removed from the label table {name}." for name in self.changed_tables),
            *(
                f"The label table {name} had not been read, and has lost its spreadsheet. "
                "Upload that again, without this patient."
                for name in self.tables_without_labels
            ),
            *(
                f"The label table {name} has a patient with the same ID, who may be somebody else. "
                "If it is the same person, remove that table."
                for name in self.doubtful_tables
            ),
            *(
                f"The photograph {name} is in another record, but its file name or a signed note names "
                "the deleted patient. Check whose it is."
                for name in self.mentioning_cases
            ),
        ]


def delete_patient(
    store: Store, patient_id: int, reviewer: str, seen_case_ids: set[int] | None = None
) -> Deletion:
    """Delete the patient. The record goes last, so a deletion that fails part of the way can be repeated.

    If `seen_case_ids` gives the cases that the reviewer saw, a record that has changed since is not deleted.
    """
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        if seen_case_ids is not None and seen_case_ids != set(case_ids_of(database, patient_id)):
            raise EntryError("This patient's photographs have changed meanwhile. Cancel, and check them.")
        traces = Traces.of(store, database, patient_id, erase_from_other_records(database, patient_id))
        tables = [TableErasure(table, traces) for table in uploaded_tables(store)]
        duplicates = select_patients(database, _POSSIBLE_DUPLICATES, [patient_id])
        photographs = database.execute("DELETE FROM cases WHERE patient_id = ?", [patient_id]).rowcount
        database.execute("DELETE FROM patients WHERE id = ?", [patient_id])
        erase_from_uploads(database, traces)
        record_deletion(database, reviewer, photographs)
        deletion = Deletion(
            [erasure.table.name for erasure in tables if erasure.holds_patient],
            [erasure.table.name for erasure in tables if erasure.loses_labels],
            [erasure.table.name for erasure in tables if erasure.may_hold_patient],
            [duplicate.identifier for duplicate in duplicates],
            _mentioning_cases(database, traces),
        )

        hashes = [traces.perceptual_hashes, *(erasure.perceptual_hashes for erasure in tables)]
        erase_from_training_histories(store, np.concatenate(hashes))
        erase_from_job_messages(store, traces)
        for erasure in tables:
            if erasure.holds_patient:
                erasure.carry_out()
        erase_from_moved_originals(store, database, traces)
    store.purge_deleted()
    return deletion


def _mentioning_cases(database: Database, traces: Traces) -> list[str]:
    distinctive = traces.distinctive
    texts = database.execute(
        "SELECT name, name FROM cases UNION ALL"
        " SELECT name, note FROM signoffs s JOIN signed_photographs u ON u.signoff_id = s.id"
        " JOIN cases c ON c.id = case_id WHERE note != ''"
    )
    return list(dict.fromkeys(name for name, text in texts if distinctive.appear_in(text)))
