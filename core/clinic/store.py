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

from posterior_pole.clinic.originals import Originals
from posterior_pole.errors import StoreError
from posterior_pole.home import home, home_path

FORMAT = 1
FOLDER, FILE = "clinic", "cases.sqlite"
PATIENCE_SECONDS = 30

Database = sqlite3.Connection


class Store:
    """The cases in a folder, by default the user's data folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = Path(folder or home()).absolute() / FOLDER
        self.path = self.folder / FILE
        self.originals = Originals(self.folder / "photographs")
        self._turn = threading.Lock()  # SQLite's own waiting is by polling, which can starve a writer.
        with self.plain_errors():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # While one connection stays open, the others need not fold the log in as they close.
            keeper = self._connect()
            weakref.finalize(self, keeper.close)
            if self._format(keeper) == 0:
                self._create(keeper)
        self.sweep()

    @classmethod
    def existing(cls) -> "Store | None":
        """The user's own, unless the dashboard has never made one."""
        return cls() if os.path.exists(home_path() / FOLDER / FILE) else None  # noqa: PTH110  It never raises.

    @contextmanager
    def reading(self) -> Iterator[Database]:
        """One consistent view."""
        with self.plain_errors(), closing(self._connect()) as database:
            database.execute("BEGIN")
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """All or nothing, and on the disk when the block ends."""
        with self._turn, self.plain_errors(), closing(self._connect()) as database:
            database.execute("BEGIN IMMEDIATE")
            yield database
            database.commit()

    def sweep(self) -> None:
        """Remove the originals of deleted cases, and the copies of their rows in SQLite's log."""
        with self.reading() as database:
            if not database.execute("SELECT 1 FROM discarded").fetchone():
                return
        with self.writing() as database:
            for (file,) in database.execute("SELECT file FROM discarded EXCEPT SELECT file FROM cases"):
                self.originals.path(file).unlink(missing_ok=True)
            database.execute("DELETE FROM discarded")
        with self.plain_errors(), closing(self._connect()) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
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
            raise StoreError(f"{self.path}: it is damaged ({error}); restore it from a copy") from None

    def _connect(self) -> Database:
        database = sqlite3.connect(self.path, PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
        database.row_factory = sqlite3.Row
        database.create_function("plain", 1, plain, deterministic=True)
        database.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL"
        )
        return database

    def _format(self, database: Database) -> int:
        found: int = database.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise StoreError(f"{self.path}: a newer release made it (format {found}); upgrade Posterior Pole")
        return found

    def _create(self, database: Database) -> None:
        schema = (files(__package__) / "schema.sql").read_text("utf-8")
        try:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")
        except sqlite3.OperationalError:
            database.rollback()
            if self._format(database) == 0:  # Otherwise another process has just made it.
                raise


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def plain(text: str) -> str:
    """Without case or accents, for searching."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
