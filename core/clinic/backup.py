"""Copy the store while it is in use."""

import hashlib
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from posterior_pole.clinic.originals import PHOTOGRAPHS
from posterior_pole.clinic.store import FILE, FOLDER, Store
from posterior_pole.disk import DRAFT, flush_folder, make_folder, write_whole
from posterior_pole.errors import StoreError
from posterior_pole.home import PRIVATE
from posterior_pole.jobs import STATE
from posterior_pole.progress import Track, untracked

_ORIGINALS = "SELECT file, digest FROM cases"


@dataclass(frozen=True)
class Backup:
    cases: int
    signoffs: int
    damaged: list[Path]
    """Originals that the store itself no longer has whole."""


def back_up(store: Store, folder: Path, track: Track = untracked) -> Backup:
    """`folder` becomes a data folder that holds the store as it was at one moment, or else stays empty."""
    draft = folder / "unfinished"
    try:
        if folder.resolve().is_relative_to(store.folder.resolve()) or (
            folder.exists() and any(folder.iterdir())
        ):
            raise StoreError(f"{folder}: it is in use; name a new folder, so that nothing is overwritten")
        folder.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
        draft.mkdir(mode=PRIVATE)
        try:
            backup = _copy_cases(store, draft, track)
            _copy_rest(store, draft)
            draft.rename(folder / FOLDER)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        flush_folder(folder)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StoreError(
            f"{folder}: no backup was made ({cause}); check free space and permissions"
        ) from None
    return backup


def _copy_cases(store: Store, draft: Path, track: Track) -> Backup:
    whole: set[str] = set()
    while True:
        with closing(sqlite3.connect(draft / FILE)) as copy:
            store.copy_into(copy)
            if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise StoreError(f"{store.path}: it is damaged; restore it from an earlier backup")
            digests = dict(copy.execute(_ORIGINALS))
            (signoffs,) = copy.execute("SELECT count(*) FROM signoffs").fetchone()
        wanted = digests.keys() - whole
        for file in track(wanted, total=len(wanted), description="Copying photographs"):
            content = _copy(store.originals.path(file), draft / PHOTOGRAPHS / file)
            if hashlib.sha256(content).hexdigest() == digests[file]:
                whole.add(file)
        for file in whole - digests.keys():
            (draft / PHOTOGRAPHS / file).unlink(missing_ok=True)
        whole &= digests.keys()
        faulty = digests.keys() - whole
        with store.reading() as database:
            # Otherwise a case was deleted while we copied, and the moment to copy is a later one.
            if faulty <= {row["file"] for row in database.execute(_ORIGINALS)}:
                return Backup(len(digests), signoffs, sorted(map(store.originals.path, faulty)))


def _copy_rest(store: Store, draft: Path) -> None:
    """Models and tables. Jobs' states go first, so that none claims work whose files came too late."""
    folders = [one for one in store.folder.iterdir() if one.is_dir() and one.name != PHOTOGRAPHS]
    for states in (True, False):
        for parent, _, names in (step for folder in folders for step in os.walk(folder)):
            for name in names:
                if (name == STATE) == states and not name.startswith(DRAFT):
                    _copy(Path(parent, name), draft / Path(parent, name).relative_to(store.folder))


def _copy(source: Path, target: Path) -> bytes:
    """The content, or nothing if the file has gone."""
    try:
        content = source.read_bytes()
    except FileNotFoundError:
        return b""
    make_folder(target.parent)
    write_whole(target, content)
    return content
