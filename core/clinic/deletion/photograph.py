"""Delete an unsigned photograph, and record who made a deletion."""

from posterior_pole.clinic.records.cases import require_case
from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.errors import EntryError


def delete_case(store: Store, case_id: int, reviewer: str) -> None:
    """Delete an unsigned photograph, with its original, features and results."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        if require_case(database, case_id).signed:
            raise EntryError("A signed case stays on record. Amend its sign-off, or delete the patient.")
        database.execute("DELETE FROM cases WHERE id = ?", [case_id])
        record_deletion(database, reviewer, photographs=1)
    store.purge_deleted()


def record_deletion(database: Database, reviewer: str, photographs: int) -> None:
    """Record who deleted how many photographs. The record also makes the purge happen after a crash."""
    query = "INSERT INTO deletions (at, reviewer, photographs) VALUES (?, ?, ?)"
    database.execute(query, [now(), reviewer, photographs])
