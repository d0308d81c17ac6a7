"""The cases that wait to be graded. The store itself is the queue, so it outlasts any process."""

import json
from pathlib import Path

from posterior_pole.clinic.store import Database, Store, now
from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.policy import Policy


def waiting(store: Store, limit: int = -1) -> dict[int, Path]:
    """Each case's original, the oldest first."""
    with store.reading() as database:
        rows = database.execute(
            "SELECT id, file FROM cases WHERE reading_id IS NULL ORDER BY id LIMIT ?", [limit]
        )
        return {row["id"]: store.originals.path(row["file"]) for row in rows}


def is_waiting(database: Database, case_id: int) -> bool:
    return bool(
        database.execute("SELECT 1 FROM cases WHERE id = ? AND reading_id IS NULL", [case_id]).fetchone()
    )


def add_reading(
    database: Database,
    case_id: int,
    model: str,
    verdict: Verdict,
    grade: int | None = None,
    posterior_id: int | None = None,
    policy: Policy | None = None,
) -> None:
    added = database.execute(
        "INSERT INTO readings (case_id, at, model, decision, priority, need, grade, verdict, posterior_id, "
        "policy) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(case_id, now(), model, verdict.decision, verdict.priority, verdict.need, grade),
            *(json.dumps(vars(verdict)), posterior_id, policy and json.dumps(vars(policy))),
        ],
    )
    database.execute("UPDATE cases SET reading_id = ? WHERE id = ?", [added.lastrowid, case_id])
