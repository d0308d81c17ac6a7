"""The cases that wait to be graded. The store itself is the queue, so it outlasts any process."""

import json
from pathlib import Path

from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.policy import Policy

UNREAD, STALE = "reading_id IS NULL", "stale AND signoff_id IS NULL"


def waiting(store: Store, limit: int = -1) -> dict[int, Path]:
    """Each case's original, the oldest first: of new cases or, if there is none, of those to grade again."""
    with store.reading() as database:
        for kind in (UNREAD, STALE):
            if rows := database.execute(
                f"SELECT id, file FROM cases WHERE {kind} ORDER BY id LIMIT ?", [limit]
            ).fetchall():
                return {row["id"]: store.originals.path(row["file"]) for row in rows}
    return {}


def is_waiting(database: Database, case_id: int) -> bool:
    return bool(
        database.execute(f"SELECT 1 FROM cases WHERE id = ? AND ({UNREAD} OR {STALE})", [case_id]).fetchone()
    )


def stale(store: Store) -> int:
    with store.reading() as database:
        return int(database.execute(f"SELECT count(*) FROM cases WHERE {STALE}").fetchone()[0])


def add_decision(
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
            *(case_id, now(), model, verdict.decision, verdict.priority, verdict.risk_score, grade),
            *(json.dumps(vars(verdict)), posterior_id, policy and json.dumps(vars(policy))),
        ],
    )
    database.execute("UPDATE cases SET reading_id = ?, stale = 0 WHERE id = ?", [added.lastrowid, case_id])
