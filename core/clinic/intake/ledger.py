"""Remember which files have been taken from disk, without recording whose they were.

A watched folder still holds a patient's files after the patient is deleted, and they must not be taken again.
So each file leaves marks: 64-bit hashes that have no link to a case, no time and no order. A mark can
be recognised only by somebody who has the file.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import NamedTuple, Self

from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io.reader import Upload
from posterior_pole.imaging.metadata import identify


class Version(NamedTuple):
    """This changes whenever a file is written to or replaced. The times are in nanoseconds."""

    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def version_mark(path: str, version: Version) -> int:
    """Return the mark by which a file is known without reading it."""
    return _mark("version", path, *version)


def content_mark(file: Upload | UnreadableFileError) -> int:
    """Return the mark by which a file is known after it has been moved or touched.

    The same photograph under another patient or eye has another mark, as it is a correction or a mix-up.
    """
    if isinstance(file, UnreadableFileError):
        return _mark("refused", file.name, file.cause)
    identity = identify(file)
    return _mark("content", hashlib.sha256(file.content).hexdigest(), identity.source_id, identity.eye or "")


def old_file_mark(path: str, version: Version) -> int:
    """Return the mark of a file that is left out unread. Moving it or changing its owner keeps the mark."""
    return _mark("old", os.path.basename(path), version.size, version.modified)  # noqa: PTH119  It is quicker.


def folder_mark(path: str, occasion: str = "") -> int:
    """Return the mark of a folder that has been searched to its end on this occasion."""
    return _mark("folder", path, occasion)


def recorded(store: Store, marks: Iterable[int]) -> set[int]:
    """Return those of the marks that are in the ledger."""
    with store.reading() as database:
        query = "SELECT mark FROM ledger WHERE mark IN (SELECT value FROM json_each(?))"
        return {mark for (mark,) in database.execute(query, [json.dumps(list(marks))])}


def record(store: Store, marks: Iterable[int]) -> None:
    with store.writing() as database:
        database.executemany("INSERT OR IGNORE INTO ledger VALUES (?)", zip(sorted(marks)))


def _mark(*facts: str | int | None) -> int:
    text = "\0".join(map(str, facts)).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
