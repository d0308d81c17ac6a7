"""Store each case's observation, so that dust is learnt without decoding the photographs again."""

import json
from collections.abc import Collection, Sequence

from posterior_pole.cameras.observation import Observation
from posterior_pole.cameras.signature import Signature
from posterior_pole.clinic.cameras.registry import format_for
from posterior_pole.clinic.store.database import Database

ORDER = "CAST(julianday(c.taken) AS INTEGER) * 1000000000 + c.id"
"""Photographs are in the order of the days on which they were taken, and then of their arrival."""


def save_observation(database: Database, case_id: int, observation: Observation | None) -> None:
    """Keep a case's first observation. None records that its photograph could not be read."""
    query = "SELECT taken FROM cases WHERE id = ?1 AND NOT EXISTS"
    query += " (SELECT 1 FROM observations WHERE case_id = ?1 AND record IS NOT NULL)"
    case = database.execute(query, [case_id]).fetchone()
    if case is None:
        return
    if observation is None:
        database.execute("INSERT OR IGNORE INTO observations (case_id) VALUES (?)", [case_id])
        return
    signature = observation.signature
    database.execute(
        "INSERT OR REPLACE INTO observations (case_id, format_id, signature, record) VALUES (?, ?, ?, ?)",
        [
            case_id,
            format_for(database, signature, case["taken"]),
            signature.to_json(),
            observation.to_bytes(),
        ],
    )


def select_observations(
    database: Database, condition: str, values: Sequence[object], newest: int = -1
) -> list[Observation]:
    """Return observations, oldest first. The SQL condition may refer to the case `c`."""
    chosen = f"SELECT c.id FROM cases c WHERE {condition} ORDER BY {ORDER} DESC LIMIT ?"
    rows = database.execute(
        f"SELECT record, signature, patient_id, {ORDER} AS position FROM observations"
        f" JOIN cases c ON c.id = case_id WHERE c.id IN ({chosen}) AND record IS NOT NULL ORDER BY position",
        [*values, newest],
    )
    return [
        Observation.from_bytes(record, Signature.from_json(signature), str(patient_id), order)
        for record, signature, patient_id, order in rows
    ]


def unobserved(database: Database, limit: int = -1, among: Collection[int] | None = None) -> list[int]:
    """Return the ids of cases that an earlier release graded and that have no observation, newest first."""
    chosen = "" if among is None else "AND id IN (SELECT value FROM json_each(:among))"
    rows = database.execute(
        "SELECT id FROM cases WHERE extractor IS NOT NULL AND id NOT IN (SELECT case_id FROM observations)"
        f" {chosen} ORDER BY id DESC LIMIT :limit",
        {"limit": limit, "among": json.dumps(list(among or ()))},
    )
    return [row["id"] for row in rows]
