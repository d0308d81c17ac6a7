"""Remove what deleted rows leave on the disk: originals, stray copies in SQLite's pages, and its log.

`secure_delete` zeroes a row where it last was. But when SQLite rebalances a table or an index, it moves
rows without zeroing the space that they leave in a page, so about one ID in a thousand keeps a stray copy.
`VACUUM` would remove those, but rewrites gigabytes of features, so only the small tables are rewritten here.
"""

import sqlite3
from pathlib import Path

from posterior_pole.clinic.store.originals import Originals
from posterior_pole.clinic.store.upgrade import remove_copy
from posterior_pole.disk import remove_file

MEASUREMENTS = ("features", "observations", "posteriors", "readings")
"""These tables are large, and hold nothing that names a patient or a file."""
WAIT_FOR_READERS_MS = 500


def needs_purge(database: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM discarded UNION ALL SELECT 1 FROM deletions WHERE stage != 'purged' LIMIT 1"
    return database.execute(query).fetchone() is not None


def purge(database: sqlite3.Connection, folder: Path) -> bool:
    """Return False if a long read, such as a backup, still needs the log. The caller holds the write lock."""
    database.execute("PRAGMA foreign_keys = OFF")
    database.execute("BEGIN IMMEDIATE")
    for (file,) in database.execute("SELECT file FROM discarded EXCEPT SELECT file FROM cases"):
        remove_file(Originals(folder).path(file))
    database.execute("DELETE FROM discarded")
    if database.execute(
        "UPDATE deletions SET stage = 'tables rewritten' WHERE stage = 'rows deleted'"
    ).rowcount:
        remove_copy(folder)
        Originals(folder).remove_drafts()
        _rewrite_tables(database)
    database.commit()

    database.execute(f"PRAGMA busy_timeout = {WAIT_FOR_READERS_MS}")
    if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]:
        return False
    database.execute("UPDATE deletions SET stage = 'purged' WHERE stage != 'purged'")
    return True


def _rewrite_tables(database: sqlite3.Connection) -> None:
    """Empty each table, which zeroes all its pages and those of its indexes, and put its rows back."""
    schema = database.execute(
        "SELECT type, name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'"
    ).fetchall()
    triggers = {name: sql for kind, name, sql in schema if kind == "trigger"}
    for name in triggers:
        database.execute(f"DROP TRIGGER {name}")
    for kind, name, _ in schema:
        if kind == "table" and name not in MEASUREMENTS:
            database.execute(f"CREATE TEMP TABLE kept_{name} AS SELECT * FROM {name}")
            database.execute(f"DELETE FROM {name}")
            database.execute(f"INSERT INTO {name} SELECT * FROM kept_{name}")
    for sql in triggers.values():
        database.execute(sql)
