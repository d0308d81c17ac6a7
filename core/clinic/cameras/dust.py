"""Keep each camera's profile current, and find the cases whose features it has outdated."""

import json
from collections.abc import Collection
from functools import lru_cache
from sqlite3 import Row

from posterior_pole.cameras.learning import MOST_PHOTOGRAPHS, is_due, learn_profile, of_same_shape
from posterior_pole.cameras.painting import rings, specks_shown
from posterior_pole.cameras.profile import Profile
from posterior_pole.cameras.signature import Signature
from posterior_pole.clinic.cameras.observations import ORDER, select_observations
from posterior_pole.clinic.cameras.registry import CASES_OF_CAMERA
from posterior_pole.clinic.store.database import Database, Store, now

AT_ONCE = 100
"""This many cases are checked in one transaction, which keeps a sign-off from waiting long."""
_CHANGED_FORMATS = """
    WITH seen AS (
        SELECT camera_id, count(*) AS photographs, max(o.id) AS newest
        FROM observations o JOIN picture_formats f ON f.id = format_id GROUP BY camera_id
    )
    SELECT * FROM picture_formats JOIN seen USING (camera_id)
    WHERE newest != learnt_through OR photographs != learnt_from
"""
_parsed = lru_cache(maxsize=32)(Profile.from_json)


def changed_formats(database: Database) -> list[Row]:
    """Return the picture formats whose camera's photographs have changed since their dust was learnt."""
    return database.execute(_CHANGED_FORMATS).fetchall()


def update_profiles(store: Store, hurried: bool = False) -> None:
    """Learn from new photographs, and queue the open cases that a changed profile cleans differently.

    While many cases wait, a `hurried` call skips a camera until it has enough new photographs.
    """
    with store.reading() as database:
        formats = changed_formats(database)
    for row in formats:
        if not hurried or is_due(row["learnt_from"], row["photographs"]):
            _update_profile(store, row)


def _update_profile(store: Store, row: Row) -> None:
    signature, its_cases = Signature.from_json(row["signature"]), f"c.id IN ({CASES_OF_CAMERA})"
    with store.reading() as database:
        old = profile_named(database, row["profile"])
        observations = select_observations(database, its_cases, [row["camera_id"]], MOST_PHOTOGRAPHS)
    observations = of_same_shape(observations, signature)
    profile = learn_profile(observations) if observations else Profile(signature, 0)
    # A profile keeps its version while its dust stays, though its places would shift by a hair.
    if old and old.specks and old.has_same_dust_as(profile):
        profile = old
    with store.writing() as database:
        query = "INSERT OR IGNORE INTO dust_profiles (version, at, profile) VALUES (?, ?, ?)"
        database.execute(query, [profile.version, now(), profile.to_json()])
        database.execute(
            "UPDATE picture_formats SET profile = ?, learnt_from = ?, learnt_through = ?, oldest = ?"
            " WHERE id = ? AND camera_id = ?",
            [
                *(profile.version, row["photographs"], row["newest"]),
                min((observation.order or 0 for observation in observations), default=0),
                *(row["id"], row["camera_id"]),
            ],
        )
        if old and not old.specks and old != profile:  # No result names a profile without dust.
            query = "DELETE FROM dust_profiles WHERE version = ?1"
            query += " AND NOT EXISTS (SELECT 1 FROM picture_formats WHERE profile = ?1)"
            database.execute(query, [old.version])
    if profile != old or row["learnt_from"] == 0:
        _queue_open_cases(store, row["id"])


def _queue_open_cases(store: Store, format_id: int) -> None:
    with store.reading() as database:
        rows = database.execute(
            "SELECT c.id FROM observations JOIN cases c ON c.id = case_id"
            " WHERE format_id = ? AND signoff_id IS NULL AND reading_id IS NOT NULL AND NOT stale",
            [format_id],
        ).fetchall()
    for start in range(0, len(rows), AT_ONCE):
        with store.writing() as database:
            queue_outdated(database, [row["id"] for row in rows[start : start + AT_ONCE]])


def queue_outdated(database: Database, case_ids: Collection[int]) -> None:
    query = "UPDATE cases SET stale = 1 WHERE id IN (SELECT value FROM json_each(?))"
    database.execute(query, [json.dumps(with_outdated_dust(database, case_ids))])


def with_outdated_dust(database: Database, case_ids: Collection[int]) -> list[int]:
    """Return the cases in which the current profile would paint other specks than were painted before."""
    rows = database.execute(
        "SELECT c.id, c.dust_profile, f.profile, oldest FROM cases c JOIN observations o ON c.id = case_id"
        " JOIN picture_formats f ON f.id = format_id JOIN dust_profiles p ON version = f.profile"
        " WHERE c.id IN (SELECT value FROM json_each(?)) AND c.dust_profile IS NOT f.profile"
        " AND (c.dust_specks OR json_array_length(p.profile, '$.specks'))",
        [json.dumps(list(case_ids))],
    ).fetchall()
    return [row["id"] for row in rows if _is_outdated(database, row)]


def _is_outdated(database: Database, row: Row) -> bool:
    (observation,) = select_observations(database, "c.id = ?", [row["id"]])
    profiles = (profile_named(database, row[column]) for column in ("dust_profile", "profile"))
    before, after = (specks_shown(profile, observation) if profile else [] for profile in profiles)
    if (observation.order or 0) < row["oldest"]:  # The current profile has forgotten the dust of its day.
        return len(after) > len(before)
    return len(after) != len(before) or not all(any(map(speck.is_at, before)) for speck in after)


def profile_named(database: Database, version: str | None) -> Profile | None:
    row = database.execute("SELECT profile FROM dust_profiles WHERE version = ?", [version]).fetchone()
    return _parsed(row["profile"]) if row else None


def profile_and_order(database: Database, case_id: int) -> tuple[Profile | None, int | None]:
    """Return the current profile of a case's camera, and the case's place in that camera's history."""
    row = database.execute(
        f"SELECT profile, {ORDER} AS position FROM cases c JOIN observations ON c.id = case_id"
        " JOIN picture_formats f ON f.id = format_id WHERE c.id = ?",
        [case_id],
    ).fetchone()
    return (profile_named(database, row["profile"]), row["position"]) if row else (None, None)


def profiles_and_order(database: Database, case_id: int) -> tuple[list[Profile], int | None]:
    """Return what `profile_and_order` does, and also the profile by which the case was cleaned.

    An old photograph's own profile may know dust that the current one has forgotten.
    """
    current, order = profile_and_order(database, case_id)
    row = database.execute("SELECT dust_profile FROM cases WHERE id = ?", [case_id]).fetchone()
    return [profile for profile in (current, profile_named(database, row and row[0])) if profile], order


def dust_rings(store: Store, case_id: int) -> list[tuple[float, float, float]]:
    """Return the known dust that a case's photograph shows, as `painting.rings` gives it.

    It tells nothing of the model's answer, so a masked case may show it.
    """
    with store.reading() as database:
        observations = select_observations(database, "c.id = ?", [case_id])
        profiles, _ = profiles_and_order(database, case_id)
    if not observations:
        return []
    shown = (specks_shown(profile, observations[0]) for profile in profiles)
    return rings(observations[0], max(shown, key=len, default=[]))
