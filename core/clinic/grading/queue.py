"""The cases that wait to be graded. The store itself is the queue, so it outlasts any process."""

from posterior_pole.clinic.grading.serialisation import policy_to_json, verdict_to_json
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.referral.decision import Verdict
from posterior_pole.referral.policy import Policy

NEW, STALE = "reading_id IS NULL", "stale AND signoff_id IS NULL"


def waiting(store: Store, limit: int = -1) -> list[int]:
    """Return the ids of new cases, oldest first, or if there is none, of the cases to grade again."""
    with store.reading() as database:
        for kind in (NEW, STALE):
            if rows := database.execute(
                f"SELECT id FROM cases WHERE {kind} ORDER BY id LIMIT ?", [limit]
            ).fetchall():
                return [row["id"] for row in rows]
    return []


def is_waiting(database: Database, case_id: int) -> bool:
    return bool(
        database.execute(f"SELECT 1 FROM cases WHERE id = ? AND ({NEW} OR {STALE})", [case_id]).fetchone()
    )


def waiting_in_batch(store: Store, batch: str) -> int:
    """Count the cases of one upload that wait to be graded, or graded again."""
    with store.reading() as database:
        query = (
            f"SELECT count(*) FROM cases WHERE ({NEW} OR {STALE})"
            " AND id IN (SELECT case_id FROM arrivals WHERE batch = ?)"
        )
        return int(database.execute(query, [batch]).fetchone()[0])


def stale(store: Store) -> int:
    """Count the open cases that wait to be graded again."""
    with store.reading() as database:
        return int(database.execute(f"SELECT count(*) FROM cases WHERE {STALE}").fetchone()[0])


def grade_open_cases_again(database: Database) -> None:
    """Queue every open case that was graded. Each keeps its result until the new one is ready."""
    database.execute(
        "UPDATE cases SET stale = 1 WHERE signoff_id IS NULL AND id IN (SELECT case_id FROM features)"
    )


def add_decision(
    database: Database,
    case_id: int,
    model: str,
    verdict: Verdict,
    grade: int | None = None,
    posterior_id: int | None = None,
    policy: Policy | None = None,
) -> None:
    """Record a decision on a case, and make it the current one."""
    added = database.execute(
        "INSERT INTO readings (case_id, at, model, decision, priority, need, grade, verdict, posterior_id, "
        "policy) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(case_id, now(), model, verdict.decision, verdict.priority, verdict.risk_score, grade),
            *(verdict_to_json(verdict), posterior_id, policy and policy_to_json(policy)),
        ],
    )
    database.execute("UPDATE cases SET reading_id = ?, stale = 0 WHERE id = ?", [added.lastrowid, case_id])
