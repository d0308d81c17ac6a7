"""The store: one SQLite file beside a folder of originals. Threads and processes may share it."""

import os
import sqlite3
import threading
import unicodedata
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from posterior_pole.clinic.store.originals import Originals
from posterior_pole.errors import StoreError
from posterior_pole.home import PRIVATE, home_path

FORMAT = 1
FOLDER, FILE, UNFINISHED = "clinic", "cases.sqlite", "unfinished"
PATIENCE_SECONDS, RETRY_SECONDS = 30, 3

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
            self._refuse_newer()
            if not self.path.exists() and self.folder.with_name(UNFINISHED).exists():
                raise StoreError(f"{self.folder.parent}: it is a backup that was cut short; use another")
            self.folder.parent.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
            self.folder.mkdir(mode=PRIVATE, exist_ok=True)
            if os.name == "posix" and self.folder.stat().st_mode & 0o077:  # As a restored copy may be.
                self.folder.chmod(PRIVATE)
            used = any(self.originals.folder.glob("??/*"))
            # While one connection stays open, the others need not fold the log in as they close.
            keeper = self._connect()
            weakref.finalize(self, keeper.close)
            if _format(keeper) == 0:
                if used:
                    raise StoreError(
                        f"{self.path}: it is lost or empty, though photographs are there; restore a backup"
                    )
                self._create(keeper)
        self._sweep_if_possible()

    @classmethod
    def existing(cls) -> "Store | None":
        """The user's own, unless the dashboard has never made one."""
        return cls() if os.path.exists(home_path() / FOLDER / FILE) else None  # noqa: PTH110  It never raises.

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent view."""
        with self.user_errors(), closing(self._connect()) as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing, and on the disk when the block ends."""
        with self._lock, self.user_errors(), closing(self._connect()) as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.commit()

    def copy_into(self, other: Database) -> None:
        """As it is at one moment. Nobody waits for this."""
        with closing(self._connect()) as database:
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
        with self.user_errors(), closing(self._connect()) as database:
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

    def _connect(self) -> Database:
        database = sqlite3.connect(self.path, PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
        database.row_factory = sqlite3.Row
        database.create_function("folded", 1, folded, deterministic=True)
        database.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL"
        )
        return database

    def _refuse_newer(self) -> None:
        """Before anything is touched. A reader would leave a log behind, and a writer would fold one in."""
        if self.path.exists():
            mode = "ro" if self.path.with_name(f"{FILE}-wal").exists() else "rw"
            with closing(
                sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", PATIENCE_SECONDS, uri=True)
            ) as database:
                found = _format(database)
            if found > FORMAT:
                raise StoreError(
                    f"{self.path}: a newer release made it (format {found}); upgrade Posterior Pole"
                )

    def _create(self, database: Database) -> None:
        schema = (files(__package__) / "schema.sql").read_text("utf-8")
        try:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")
        except sqlite3.OperationalError:
            database.rollback()
            if _format(database) == 0:  # Otherwise another process has just made it.
                raise


def _format(database: Database) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def folded(text: str) -> str:
    """Without case or accents, for searching."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
