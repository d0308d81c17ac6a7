"""Name, merge and split cameras. Their dust is then learnt again in the background."""

from datetime import date

from posterior_pole.cameras.signature import Signature
from posterior_pole.clinic.cameras.registry import CASES_OF_CAMERA, add_camera
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import EntryError

LONGEST_NAME = 60
CHANGED_ELSEWHERE = "These cameras have been changed elsewhere. Reload the page."


def rename_camera(store: Store, camera_id: int, name: str) -> None:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise EntryError(f"Give the camera a name of at most {LONGEST_NAME} characters.")
    with store.writing() as database:
        _require_cameras(database, camera_id)
        query = """
            SELECT 1 FROM cameras c JOIN picture_formats f ON c.id = camera_id
            JOIN observations ON f.id = format_id WHERE folded(name) = folded(?) AND c.id != ?
        """
        if database.execute(query, [name, camera_id]).fetchone():
            raise EntryError("Another camera has this name. Choose another, or merge the two.")
        database.execute("UPDATE cameras SET name = ?, confirmed = 1 WHERE id = ?", [name, camera_id])


def merge_cameras(store: Store, kept_id: int, other_id: int) -> None:
    """Count another camera's photographs, past and future, as this one's."""
    with store.writing() as database:
        _require_cameras(database, kept_id, other_id)
        database.execute("UPDATE picture_formats SET camera_id = ? WHERE camera_id = ?", [kept_id, other_id])
        database.execute("DELETE FROM cameras WHERE id = ?", [other_id])
        _start_afresh(database, kept_id)


def split_off_format(store: Store, camera_id: int, format_id: int) -> None:
    """Make a camera of its own of one kind of picture, which undoes a merge."""
    with store.writing() as database:
        query = "SELECT id, signature FROM picture_formats WHERE camera_id = ?"
        signatures = dict(database.execute(query, [camera_id]).fetchall())
        if format_id not in signatures or len(signatures) == 1:
            raise EntryError(CHANGED_ELSEWHERE)
        new_id = add_camera(database, Signature.from_json(signatures[format_id]))
        database.execute("UPDATE picture_formats SET camera_id = ? WHERE id = ?", [new_id, format_id])
        _start_afresh(database, camera_id, new_id)


def split_from_day(store: Store, camera_id: int, day: date) -> None:
    """Make a new camera of the photographs taken from a day on, as when a like model replaced the old."""
    with store.writing() as database:
        _require_cameras(database, camera_id)
        query = f"SELECT min(taken), max(taken) FROM cases WHERE id IN ({CASES_OF_CAMERA})"
        first, last = database.execute(query, [camera_id]).fetchone()
        if first is None or not first < day.isoformat() <= last:
            raise EntryError("Choose a day after this camera's first photograph, and not after its last.")
        formats = database.execute(
            "SELECT * FROM picture_formats WHERE camera_id = ?", [camera_id]
        ).fetchall()
        new_id = add_camera(database, Signature.from_json(formats[0]["signature"]))
        for old in formats:
            if old["since"] >= day.isoformat():
                database.execute("UPDATE picture_formats SET camera_id = ? WHERE id = ?", [new_id, old["id"]])
                continue
            query = "INSERT INTO picture_formats (camera_id, signature, since) VALUES (?, ?, ?)"
            added = database.execute(query, [new_id, old["signature"], day.isoformat()])
            database.execute(
                "UPDATE observations SET format_id = ? WHERE format_id = ?"
                " AND case_id IN (SELECT id FROM cases WHERE taken >= ?)",
                [added.lastrowid, old["id"], day.isoformat()],
            )
        _start_afresh(database, camera_id, new_id)


def _require_cameras(database: Database, *camera_ids: int) -> None:
    known = {row["id"] for row in database.execute("SELECT id FROM cameras")}
    if len(known & set(camera_ids)) < len(camera_ids):
        raise EntryError(CHANGED_ELSEWHERE)


def _start_afresh(database: Database, *camera_ids: int) -> None:
    """Have the dust learnt again, and the open cases graded again, since another model may now apply."""
    for camera_id in camera_ids:
        database.execute("UPDATE cameras SET confirmed = 1 WHERE id = ?", [camera_id])
        query = "UPDATE picture_formats SET learnt_from = 0, learnt_through = 0 WHERE camera_id = ?"
        database.execute(query, [camera_id])
        query = f"UPDATE cases SET stale = 1 WHERE signoff_id IS NULL AND id IN ({CASES_OF_CAMERA})"
        database.execute(query, [camera_id])
