"""Back up the store while it is in use, and check the copy."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from posterior_pole.clinic.grading.active_model import MODELS
from posterior_pole.clinic.retraining.runs import RUNS, Run, runs
from posterior_pole.clinic.store.connection import connect
from posterior_pole.clinic.store.database import FILE, FOLDER, UNFINISHED, Store
from posterior_pole.clinic.store.originals import PHOTOGRAPHS
from posterior_pole.disk import DRAFT, flush_folder, move, remove_file, remove_folder, write_atomically
from posterior_pole.errors import ModelError, StoreError
from posterior_pole.home import PRIVATE
from posterior_pole.jobs import STATE
from posterior_pole.models.bundle import Model
from posterior_pole.progress import Track, untracked

_ORIGINALS = "SELECT file, digest FROM cases"


@dataclass(frozen=True)
class Backup:
    cases: int
    signoffs: int
    faults: list[str]
    """Each fault names a file that is missing or damaged in the store itself."""


def back_up(store: Store, folder: Path, track: Track = untracked) -> Backup:
    """Make `folder` a data folder that holds the store as it was at one moment.

    A backup that was cut short is refused when it is opened.
    """
    draft = folder / UNFINISHED
    try:
        if folder.resolve().is_relative_to(store.folder.resolve()) or (
            folder.exists() and any(folder.iterdir())
        ):
            raise StoreError(f"{folder}: it is not empty, or lies within the store; name a new folder")
        folder.mkdir(mode=PRIVATE, parents=True, exist_ok=True)
        draft.mkdir(mode=PRIVATE)
        try:
            backup = _copy_cases(store, draft, track)
            backup.faults.extend([*_copy_models_and_tables(store, draft), *_check_models(store, draft)])
            move(draft, folder / FOLDER)
        finally:
            remove_folder(draft)
        flush_folder(folder)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StoreError(
            f"{folder}: no backup was made ({cause}); check free space and permissions"
        ) from None
    return backup


def _copy_cases(store: Store, draft: Path, track: Track) -> Backup:
    """Copy the database and its originals, and start again if a case was deleted meanwhile."""
    intact: set[str] = set()
    while True:
        # An exclusive connection needs no shared memory, so the backup may lie on a network share.
        with closing(connect(draft / FILE, exclusive=True)) as copy:
            with closing(connect(store.path)) as database:
                database.backup(copy)
            if copy.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise StoreError(f"{store.path}: it is damaged; restore it from an earlier backup")
            digests = dict(copy.execute(_ORIGINALS).fetchall())
            (signoffs,) = copy.execute("SELECT count(*) FROM signoffs").fetchone()
        wanted = digests.keys() - intact
        for file in track(wanted, total=len(wanted), description="Copying photographs"):
            content = _copy(store.originals.path(file), draft / PHOTOGRAPHS / file)
            if hashlib.sha256(content or b"").hexdigest() == digests[file]:
                intact.add(file)
        for file in intact - digests.keys():
            remove_file(draft / PHOTOGRAPHS / file)
        intact &= digests.keys()
        faulty = digests.keys() - intact
        with store.reading() as database:
            if faulty <= {row["file"] for row in database.execute(_ORIGINALS)}:
                fault = "it is missing or damaged; upload that photograph again"
                return Backup(
                    len(digests),
                    signoffs,
                    [f"{store.originals.path(file)}: {fault}" for file in sorted(faulty)],
                )


def _copy_models_and_tables(store: Store, draft: Path) -> Iterator[str]:
    """Copy jobs' states first, so that no job in the backup claims files that were written too late."""
    folders = [path for path in store.folder.iterdir() if path.is_dir() and path.name != PHOTOGRAPHS]
    for states in (True, False):
        for file in (path for path in _files_in(folders) if (path.name == STATE) == states):
            if _copy(file, draft / file.relative_to(store.folder)) is None and os.path.lexists(file):
                yield f"{file}: it cannot be read; check the disk and its permissions"


def _files_in(folders: list[Path]) -> Iterator[Path]:
    for folder in folders:
        for parent, _, names in os.walk(folder):
            yield from (Path(parent, name) for name in names if not name.startswith(DRAFT))


def _check_models(store: Store, draft: Path) -> Iterator[str]:
    copied = (Run(draft / RUNS / run.folder.name) for run in runs(store))
    for model in [*draft.glob(f"{MODELS}/*/[!.]*"), *(run.output for run in copied if run.job.succeeded)]:
        try:
            Model.load(model)
        except ModelError as error:
            yield str(error).replace(str(draft), str(store.folder))


def _copy(source: Path, target: Path) -> bytes | None:
    """Copy a file and return its content, or return None if it cannot be read."""
    try:
        content = source.read_bytes()
    except OSError:
        return None
    write_atomically(target, content)
    return content
