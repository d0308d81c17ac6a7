"""Choose the folders that the dashboard watches, and keep a watch going on each."""

import os
import secrets
import threading
from pathlib import Path
from typing import Self

from posterior_pole.clinic.intake.folder_watch import FolderWatch, WatchState
from posterior_pole.clinic.intake.from_disk import absolute
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import EntryError


def require_watchable(store: Store, folder: Path) -> None:
    try:
        os.scandir(folder).close()
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise EntryError(
            f"{folder}: it cannot be opened as a folder ({cause}); check the path and its permissions"
        ) from None
    if _overlap(folder, store.folder):
        raise EntryError(f"{folder}: it overlaps the data folder; name the folder that the camera exports to")


def watched_folders(store: Store) -> dict[Path, str]:
    """Return each folder with the occasion on which its old files were left out, which may be empty."""
    with store.reading() as database:
        rows = database.execute("SELECT path, occasion FROM watched_folders ORDER BY path")
        return {Path(path): occasion for path, occasion in rows}


class WatchedFolders:
    """This follows the store's watched folders for as long as its `with` block lasts."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._watches: dict[Path, FolderWatch] = {}

    def __enter__(self) -> Self:
        for folder, occasion in watched_folders(self._store).items():
            self._start(folder, occasion)
        return self

    def __exit__(self, *_: object) -> None:
        for watch in list(self._watches.values()):
            watch.__exit__()

    def states(self) -> dict[Path, WatchState]:
        return {folder: watch.state for folder, watch in list(self._watches.items())}

    def add(self, typed: str, take_existing: bool) -> None:
        """Watch a folder from now on. Its path may be in quotation marks, as Windows copies one."""
        folder = Path(os.path.expanduser(typed.strip().strip('"')))  # noqa: PTH111  Path's can raise.
        if not folder.is_absolute():
            raise EntryError("Give the folder's whole path, on the computer that runs Posterior Pole.")
        folder, occasion = absolute(folder), "" if take_existing else secrets.token_hex(8)
        require_watchable(self._store, folder)
        with self._lock:
            for other in self._watches:
                if _overlap(folder, other):
                    raise EntryError(f"{folder}: it overlaps {other}, which is watched already")
            with self._store.writing() as database:
                query = "INSERT OR REPLACE INTO watched_folders VALUES (?, ?)"
                database.execute(query, [str(folder), occasion])
            self._start(folder, occasion)

    def remove(self, folder: Path) -> None:
        with self._lock:
            with self._store.writing() as database:
                database.execute("DELETE FROM watched_folders WHERE path = ?", [str(folder)])
            if watch := self._watches.pop(folder, None):
                watch.__exit__()

    def _start(self, folder: Path, occasion: str) -> None:
        self._watches[folder] = FolderWatch(self._store, folder, occasion).__enter__()


def _overlap(first: Path, second: Path) -> bool:
    first, second = Path(os.path.realpath(first)), Path(os.path.realpath(second))
    return first.is_relative_to(second) or second.is_relative_to(first)
