"""Open SQLite connections with the settings that keep commits durable and deletions real."""

import sqlite3
import unicodedata
from pathlib import Path

TIMEOUT_SECONDS = 30

_PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = FULL",
    "fullfsync = ON",  # On macOS a plain fsync leaves the data in the drive's cache.
    "temp_store = MEMORY",  # Temporary files would put patients' details outside the data folder.
)


def connect(path: Path, timeout: float = TIMEOUT_SECONDS, *, exclusive: bool = False) -> sqlite3.Connection:
    """Open the database. An exclusive connection fails while any other is open, and then keeps others out."""
    database = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        database.row_factory = sqlite3.Row
        database.create_function("folded", 1, folded, deterministic=True)
        if exclusive:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
        for pragma in _PRAGMAS:
            database.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        database.close()
        raise
    return database


def data_version(database: sqlite3.Connection) -> int:
    """Return a number that changes whenever another connection commits."""
    return int(database.execute("PRAGMA data_version").fetchall()[0][0])


def is_busy(error: sqlite3.Error) -> bool:
    """Tell whether another connection's lock caused the error."""
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def folded(text: str) -> str:
    """Return the text without case or accents, for searching. SQL can call it by the same name."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))
