"""Take files from this computer's disks or shares into the store. They are only ever opened for reading."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from posterior_pole.clinic.intake.ledger import Version, content_mark, record, recorded, version_mark
from posterior_pole.clinic.intake.receive import receive_one
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io.archives import Archive, is_zip
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.imaging.io.reader import Upload, cannot_be_opened
from posterior_pole.imaging.pixels import RefusalError, require_size

Contents = Archive | list[Upload | UnreadableFileError]


@dataclass(frozen=True)
class DiskFile:
    path: Path
    name: str
    """This is what Upload would call it, had the folder that the user named been dropped there."""

    @classmethod
    def under(cls, path: Path, top: Path) -> DiskFile:
        name = path.relative_to(top).as_posix() if path.is_relative_to(top) else path.as_posix()
        return cls(path, os.fsencode(name).decode(errors="replace"))

    @contextmanager
    def opened(self) -> Iterator[tuple[Version, Contents]]:
        """Give the file's version, and either the file or the files of its zip. This may raise `OSError`."""
        status = self.path.stat()
        version = Version.of(status)
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):  # A pipe would wait for ever.
            yield version, [UnreadableFileError(self.name, "it is not a regular file; name a photograph")]
            return
        with self.path.open("rb") as stream:
            contents: Contents
            try:
                if is_zip(self.name):
                    contents = Archive(self.name, stream)
                else:
                    require_size(version.size)
                    contents = [Upload(self.name, stream.read(version.size))]
            except RefusalError as refusal:
                contents = [UnreadableFileError(self.name, str(refusal))]
            yield version, contents

    def failure(self, error: OSError) -> UnreadableFileError:
        return UnreadableFileError(self.name, cannot_be_opened(error))


def files_to_import(paths: Sequence[Path]) -> list[DiskFile]:
    """List the files under the paths, each named from the folder that holds all the paths."""
    paths = [absolute(path) for path in paths]
    top = paths[0].parent
    while top != top.parent and not all(path.parent.is_relative_to(top) for path in paths):
        top = top.parent
    return [DiskFile.under(file, top) for file in find_photographs(paths)]


def absolute(path: Path) -> Path:
    """Remove `..` but keep links, so that folders have the names by which the user knows them."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def import_file(store: Store, file: DiskFile, batch: str) -> None:
    """Take a file that a person has asked for, even if it has been taken and deleted before."""
    try:
        with file.opened() as (version, contents):
            marks = [_take(store, one, batch) for one in contents]
    except OSError as error:
        receive_one(store, file.failure(error), batch)
    else:
        record(store, [*marks, version_mark(str(file.path), version)])


def take_if_new(store: Store, file: Upload | UnreadableFileError, batch: str) -> None:
    """Take a file that a watched folder offers, unless it has ever been taken from disk before."""
    if not recorded(store, [content_mark(file)]):
        record(store, [_take(store, file, batch)])


def _take(store: Store, file: Upload | UnreadableFileError, batch: str) -> int:
    if isinstance(file, Upload):
        _drop_unfinished_copy(store, file)
    receive_one(store, file, batch)
    return content_mark(file)


def _drop_unfinished_copy(store: Store, file: Upload) -> None:
    """Delete an unsigned case that is only the start of this file, as when copying it stalled for long."""
    with store.reading() as database:
        query = "SELECT id, file FROM cases WHERE name = ? AND signoff_id IS NULL"
        namesakes = database.execute(query, [file.name]).fetchall()
    for case in namesakes:
        if _is_start_of(store.originals.path(case["file"]), file.content):
            with store.writing() as database:
                database.execute("DELETE FROM cases WHERE id = ? AND signoff_id IS NULL", [case["id"]])
            store.purge_deleted()


def _is_start_of(original: Path, content: bytes) -> bool:
    try:
        stored = original.read_bytes()
    except OSError:
        return False
    # Some programs give a file its full size first, so that what is still to come reads as zeros.
    return len(stored) <= len(content) and stored != content and content.startswith(stored.rstrip(b"\0"))
