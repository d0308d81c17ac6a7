"""Open a clinic's store, and read and write it in transactions. Threads and processes may share one."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from posterior_pole.clinic.store.connection import TIMEOUT_SECONDS, connect
from posterior_pole.clinic.store.location import make_private, require_local_disk
from posterior_pole.clinic.store.originals import Originals
from posterior_pole.clinic.store.purge import needs_purge, purge
from posterior_pole.clinic.store.upgrade import is_current, remove_expired_copy, upgrade
from posterior_pole.errors import StoreError
from posterior_pole.home import home_path

FOLDER, FILE, WRITE_LOCK = "clinic", "cases.sqlite", "write.lock"
UNFINISHED = "unfinished"
"""A backup has this name, in place of `FOLDER`, until it is complete."""
RETRY_SECONDS, POLL_SECONDS = 3, 0.002

Database = sqlite3.Connection


def local_time() -> datetime:
    return datetime.now().astimezone()


class Store:
    """A store is one SQLite database beside the original photographs, by default in the user's data folder.

    Opening it creates it, or upgrades it from an older format. Sign-offs, waits and due dates follow
    `clock`, which gives the time with its offset.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None = None, clock: Callable[[], datetime] = local_time
    ) -> None:
        self.clock = clock
        self.folder = Path(folder or home_path()).absolute() / FOLDER
        self.path = self.folder / FILE
        self.originals = Originals(self.folder)
        self._thread_lock = threading.Lock()  # The file lock is polled, which could starve a thread.
        self._retry: threading.Timer | None = None
        with self.user_errors():
            require_local_disk(self.folder)
            self._require_database()
            current = is_current(self.path)
            make_private(self.folder)
            if not current:
                with FileLock(self.folder / WRITE_LOCK):  # Another process's upgrade may take minutes.
                    if not is_current(self.path):
                        upgrade(self.path)
            # While one connection stays open, the others need not checkpoint the log as they close.
            weakref.finalize(self, connect(self.path).close)
            remove_expired_copy(self.folder)
        self._purge_if_possible()

    @classmethod
    def existing(cls) -> Store | None:
        """Open the user's own store, or return None if the dashboard has never made one."""
        # Unlike Path.exists, os.path.exists does not raise on a folder that it may not enter.
        return cls() if os.path.exists(home_path() / FOLDER / FILE) else None  # noqa: PTH110

    def now(self) -> datetime:
        return self.clock().replace(microsecond=0)

    def today(self) -> date:
        return self.clock().date()

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """Give a view of the database that does not change while the block runs."""
        with self.user_errors(), closing(connect(self.path)) as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """Give a transaction, which is on the disk when the block ends and is undone if the block raises."""
        with self._sole_writer() as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.commit()

    def purge_deleted(self) -> None:
        """Remove what deleted cases have left on the disk. What a backup still reads is removed later."""
        with self.reading() as database:
            if not needs_purge(database):
                return
        with self._sole_writer() as database:
            if not purge(database, self.folder):
                self._purge_later()

    @contextmanager
    def user_errors(self) -> Iterator[None]:
        """Turn a failure of the disk or the database into a `StoreError` that says what to do."""
        try:
            yield
        except Timeout:
            raise StoreError(f"{self.folder}: another program is writing to it; try again shortly") from None
        except (OSError, sqlite3.OperationalError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StoreError(
                f"{self.folder}: it cannot be used ({cause}); check its free space and permissions"
            ) from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # Its subclasses mean a fault in our own code.
                raise
            raise StoreError(f"{self.path}: it is damaged ({error}); restore it from a backup") from None

    @contextmanager
    def _sole_writer(self) -> Iterator[Database]:
        """Give a connection while no other thread or process can write or checkpoint.

        SQLite before 3.51.3 can lose a commit that meets another connection's checkpoint (the WAL-reset
        bug). Its own lock does not cover the checkpoint that follows a commit, and this one does.
        """
        lock = FileLock(self.folder / WRITE_LOCK, TIMEOUT_SECONDS, poll_interval=POLL_SECONDS)
        with self._thread_lock, self.user_errors(), lock, closing(connect(self.path)) as database:
            yield database

    def _require_database(self) -> None:
        """Refuse to start an empty clinic where there are signs of one that had cases."""
        if self.path.exists() and self.path.stat().st_size:
            return
        if self.folder.with_name(UNFINISHED).exists():
            raise StoreError(f"{self.folder.parent}: it is a backup that was cut short; use another")
        if self.originals.exist():
            raise StoreError(
                f"{self.path}: it is lost or empty, though photographs are there; restore a backup"
            )

    def _purge_if_possible(self) -> None:
        """Purge, or try again later if that fails: a store on a full disk must still open for a backup."""
        try:
            self.purge_deleted()
        except StoreError:
            if self.path.exists():
                self._purge_later()

    def _purge_later(self) -> None:
        if self._retry:
            self._retry.cancel()
        retry = self._retry = threading.Timer(RETRY_SECONDS, self._purge_if_possible)
        retry.daemon = True
        retry.start()


def now() -> str:
    """Return the time as the database records it: ISO 8601, with the local offset."""
    return local_time().isoformat(timespec="seconds")
