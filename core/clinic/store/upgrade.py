"""Create the database, or bring an older one to the current format, by running numbered migrations."""

import importlib
import logging
import math
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from posterior_pole.clinic.store import migrations
from posterior_pole.clinic.store.connection import connect, is_busy
from posterior_pole.disk import flush_folder, remove_file
from posterior_pole.errors import StoreError

MIGRATIONS = sorted(Path(migrations.__file__).parent.glob("[0-9][0-9][0-9][0-9]_*"))
FORMAT = len(MIGRATIONS)
COPY = "before-upgrade.sqlite"
COPY_DAYS = 30
BUSY_SECONDS = 3
SPARE_ROOM = 1.1


def is_current(path: Path) -> bool:
    """Tell whether the database is known to have the current format. Refuse a newer one, untouched."""
    if not path.exists():
        return False
    # A read-only connection would leave a new log behind, and any other would checkpoint an existing log.
    mode = "ro" if path.with_name(f"{path.name}-wal").exists() else "rw"
    try:
        with closing(
            sqlite3.connect(f"{path.as_uri()}?mode={mode}", timeout=BUSY_SECONDS, uri=True)
        ) as database:
            return _supported_format(database, path) == FORMAT
    except sqlite3.OperationalError as error:
        if is_busy(error):  # Another process is upgrading it.
            return False
        raise


def upgrade(path: Path) -> None:
    """Run the missing migrations in one transaction, after taking a copy. The caller holds the write lock.

    An older release checks the format only as it starts, so it must not have the database open meanwhile.
    """
    try:
        with closing(connect(path, BUSY_SECONDS, exclusive=True)) as database:
            found = _supported_format(database, path)
            if found > 0:
                # The line comes first, because copying a large database takes minutes.
                logging.getLogger(__name__).warning(
                    f"Upgrading {path} from format {found} to {FORMAT}, after copying it to {COPY}."
                )
                _take_copy(database, path)
            database.execute("PRAGMA journal_mode = WAL")
            _migrate(database, found)
    except sqlite3.OperationalError as error:
        if is_busy(error):
            raise StoreError(
                f"{path}: it needs an upgrade, but another program has it open, probably the dashboard of an "
                "older release; stop that program, and any retraining that it started, then try again"
            ) from None
        raise


def remove_copy(folder: Path) -> None:
    """Remove the copy that an upgrade took, and anything that an interrupted upgrade left of one."""
    for file in folder.glob(f"{COPY}*"):
        remove_file(file)


def remove_expired_copy(folder: Path) -> None:
    with suppress(OSError):  # There is usually no copy, and the disk may be read-only.
        if time.time() - (folder / COPY).stat().st_mtime > COPY_DAYS * 24 * 3600:
            remove_copy(folder)


def _supported_format(database: sqlite3.Connection, path: Path) -> int:
    found = int(database.execute("PRAGMA user_version").fetchone()[0])
    if found > FORMAT:
        raise StoreError(f"{path}: a newer release made it (format {found}); upgrade Posterior Pole")
    return found


def _take_copy(database: sqlite3.Connection, path: Path) -> None:
    folder = path.parent
    remove_copy(folder)
    (size,) = database.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    shortfall = size * SPARE_ROOM - shutil.disk_usage(folder).free
    if shortfall > 0:
        raise StoreError(
            f"{path}: it needs an upgrade, but the disk has no room for the copy that is taken first; "
            f"free {math.ceil(shortfall / 1e6):,} MB and try again. Nothing was changed"
        )
    draft = folder / f"{COPY}.unfinished"
    try:
        with closing(connect(draft)) as copy:
            database.backup(copy)
    except sqlite3.Error:
        remove_copy(folder)
        raise
    draft.replace(folder / COPY)
    flush_folder(folder)


def _migrate(database: sqlite3.Connection, found: int) -> None:
    database.execute("BEGIN IMMEDIATE")
    database.set_authorizer(_forbid_commits)
    for migration in MIGRATIONS[found:]:
        if migration.suffix == ".py":
            importlib.import_module(f"{migrations.__name__}.{migration.stem}").migrate(database)
        else:
            for statement in _statements(migration.read_text("utf-8")):
                database.execute(statement)
    database.set_authorizer(None)
    database.execute(f"PRAGMA user_version = {FORMAT}")
    database.commit()


def _forbid_commits(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK


def _statements(script: str) -> Iterator[str]:
    """Split a script into its statements, because `executescript` would commit the open transaction."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement
