"""Remove a patient or a photograph, with the original, the features and every row."""

import re

from posterior_pole.clinic.records.cases import require_case
from posterior_pole.clinic.store.database import Store, folded
from posterior_pole.errors import EntryError


def delete_patient(store: Store, patient_id: int) -> None:
    with store.writing() as database:
        patient = database.execute("SELECT stem FROM patients WHERE id = ?", [patient_id]).fetchone()
        database.execute("DELETE FROM cases WHERE patient_id = ?", [patient_id])
        stem = patient and patient["stem"]
        if stem and not database.execute("SELECT 1 FROM patients WHERE stem = ?", [stem]).fetchone():
            # Files that named the patient and made no case of theirs. An open mix-up keeps its flag.
            mention = re.compile(rf"(?<![^\W_]){re.escape(folded(stem))}(?![^\W_])")
            loose = database.execute("SELECT id, name FROM arrivals WHERE fate = 'passed over'").fetchall()
            named = [(row["id"],) for row in loose if mention.search(folded(row["name"]))]
            database.executemany("DELETE FROM arrivals WHERE id = ?", named)
            database.execute("DELETE FROM arrivals WHERE stem = ? AND case_id IS NULL", [stem])
            database.execute(
                "UPDATE arrivals SET name = 'a deleted file', stem = NULL WHERE stem = ?", [stem]
            )
    store.purge_deleted()


def delete_case(store: Store, case_id: int) -> None:
    with store.writing() as database:
        if require_case(database, case_id).signed:
            raise EntryError("A signed case stays on record. Correct its sign-off, or delete the patient.")
        database.execute("DELETE FROM cases WHERE id = ?", [case_id])
    store.purge_deleted()
