"""The store: one SQLite file beside a folder of originals. Threads and processes may share it."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from posterior_pole.clinic.store.connection import connect, folded
from posterior_pole.clinic.store.originals import Originals
from posterior_pole.clinic.store.upgrade import is_current, upgrade
from posterior_pole.errors import StoreError
from posterior_pole.home import PRIVATE, home_path

__all__ = ["FILE", "FOLDER", "UNFINISHED", "Database", "Store", "folded", "now"]

FOLDER, FILE, UNFINISHED = "clinic", "cases.sqlite", "unfinished"
RETRY_SECONDS = 3

Database = sqlite3.Connection


class Store:
    """The cases in a folder, by default the user's data folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(folder or home_path()).absolute() / FOLDER
        self.path = self.folder / FILE
        self.originals = Originals(self.folder)
        self._lock = threading.Lock()  # SQLite's own waiting is by polling, which can starve a writer.
        self._retry: threading.Timer | None = None
        with self.user_errors():
            current = is_current(self.path)
            if not self.path.exists() and self.folder.with_name(UNFINISHED).exists():
                raise StoreError(f"{self.folder.parent}: it is a backup that was cut short; use another")
            self.folder.parent.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
            self.folder.mkdir(mode=PRIVATE, exist_ok=True)
            if os.name == "posix" and self.folder.stat().st_mode & 0o077:  # As a restored copy may be.
                self.folder.chmod(PRIVATE)
            if not current:
                self._upgrade()
            # While one connection stays open, the others need not checkpoint the log as they close.
            weakref.finalize(self, connect(self.path).close)
        self._sweep_if_possible()

    @classmethod
    def existing(cls) -> "Store | None":
        """The user's own, unless the dashboard has never made one."""
        return cls() if os.path.exists(home_path() / FOLDER / FILE) else None  # noqa: PTH110  It never raises.

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent view."""
        with self.user_errors(), closing(connect(self.path)) as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing, and on the disk when the block ends."""
        with self._lock, self.user_errors(), closing(connect(self.path)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.commit()

    def copy_into(self, other: Database) -> None:
        """As it is at one moment. Nobody waits for this."""
        with closing(connect(self.path)) as database:
            database.backup(other)

    def purge_deleted(self) -> None:
        """Remove the originals of deleted cases, and the copies of their rows in SQLite's log."""
        with self.reading() as database:
            if not database.execute("SELECT 1 FROM discarded").fetchone():
                return
        with self.writing() as database:
            self._remove_originals(database)
        if not self._empty_log():
            self._sweep_later()
            return
        with self.writing() as database:
            self._remove_originals(database)  # More may have been listed meanwhile.
            database.execute("DELETE FROM discarded")
        self._empty_log()

    def _remove_originals(self, database: Database) -> None:
        for (file,) in database.execute("SELECT file FROM discarded EXCEPT SELECT file FROM cases"):
            self.originals.path(file).unlink(missing_ok=True)

    def _sweep_if_possible(self) -> None:
        """A store on a full disk must still open, to be backed up."""
        try:
            self.purge_deleted()
        except StoreError:
            if self.path.exists():
                self._sweep_later()

    def _sweep_later(self) -> None:
        if self._retry:
            self._retry.cancel()
        retry = self._retry = threading.Timer(RETRY_SECONDS, self._sweep_if_possible)
        retry.daemon = True
        retry.start()

    def _empty_log(self) -> bool:
        """It shuts writers out while it waits for readers, and a backup reads for minutes."""
        with self.user_errors(), closing(connect(self.path)) as database:
            database.execute("PRAGMA busy_timeout = 500")
            return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()["busy"]

    @contextmanager
    def user_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreError(
                f"{self.folder}: it cannot be used ({cause}); check its free space and permissions"
            ) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise StoreError(f"{self.path}: it is damaged ({error}); restore it from a backup") from None

    def _upgrade(self) -> None:
        with FileLock(self.folder / "write.lock"):
            if is_current(self.path):
                return
            if any(self.originals.folder.glob("??/*")) and not (
                self.path.exists() and self.path.stat().st_size
            ):
                raise StoreError(
                    f"{self.path}: it is lost or empty, though photographs are there; restore a backup"
                )
            upgrade(self.path)


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
