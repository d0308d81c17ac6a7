"""Copy the store while it is in use."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from posterior_pole.clinic.grading.results import MODELS
from posterior_pole.clinic.retraining.runs import RUNS, Run, runs
from posterior_pole.clinic.store.database import FILE, FOLDER, UNFINISHED, Store
from posterior_pole.clinic.store.originals import PHOTOGRAPHS
from posterior_pole.disk import DRAFT, flush_folder, write_atomically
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
    """Each names a file that the store itself no longer has whole."""


def back_up(store: Store, folder: Path, track: Track = untracked) -> Backup:
    """`folder` becomes a data folder with the store as it was at one moment. One cut short does not open."""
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
            backup.faults.extend([*_copy_rest(store, draft), *_check_models(store, draft)])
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
            if hashlib.sha256(content or b"").hexdigest() == digests[file]:
                whole.add(file)
        for file in whole - digests.keys():
            (draft / PHOTOGRAPHS / file).unlink(missing_ok=True)
        whole &= digests.keys()
        faulty = digests.keys() - whole
        with store.reading() as database:
            # Otherwise a case was deleted while we copied, and the moment to copy is a later one.
            if faulty <= {row["file"] for row in database.execute(_ORIGINALS)}:
                fault = "it is missing or damaged; upload that photograph again"
                return Backup(
                    len(digests),
                    signoffs,
                    [f"{store.originals.path(one)}: {fault}" for one in sorted(faulty)],
                )


def _copy_rest(store: Store, draft: Path) -> Iterator[str]:
    """Models and tables. Jobs' states go first, so that none claims work whose files came too late."""
    folders = [one for one in store.folder.iterdir() if one.is_dir() and one.name != PHOTOGRAPHS]
    for states in (True, False):
        for file in (one for one in _files_in(folders) if (one.name == STATE) == states):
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
    """The content, if it can be read."""
    try:
        content = source.read_bytes()
    except OSError:
        return None
    write_atomically(target, content)
    return content
