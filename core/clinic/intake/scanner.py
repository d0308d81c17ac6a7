"""Find the new and changed files of a folder by looking, since a network share reports no changes."""

import heapq
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from posterior_pole.clinic.intake.ledger import Version
from posterior_pole.imaging.io.folders import is_junk

UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")
"""Programs give a file one of these endings while they copy it, and rename it afterwards."""
RECENT = 100
"""A glance looks at this many of the folders, and of the files, that changed last."""

Change = tuple[str, Version]


class Scanner:
    """This remembers what a folder held, at any depth, and reports each version of a file once.

    Paths are plain text here, because `Path` objects would take most of the time in a large folder.
    """

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._files: dict[str, dict[str, Version]] = {}
        """This holds, for each folder, the version of each file in it by its path."""
        self._folder_times: dict[str, int] = {}
        self._recent_folders: dict[str, int] = {}
        self._recent_files: dict[str, int] = {}
        self._links: dict[Path, str] = {}
        self.closed_folders: dict[str, OSError] = {}

    @property
    def file_count(self) -> int:
        return sum(map(len, self._files.values()))

    def sweep(self) -> Iterator[Change | None]:
        """Look at every file. Yield None for whatever has not changed, so that the caller can pause."""
        met: set[str] = set()
        before = set(self._files) | set(self.closed_folders)
        yield from self._search(self._root, met)
        for folder in before - met:
            self._forget(folder)

    def glance(self, hints: Collection[str] = ()) -> Iterator[Change]:
        """Look only where a change is likely: at the top, at what changed last, and at the hinted paths."""
        self._recent_folders = _latest(self._recent_folders)
        self._recent_files = _latest(self._recent_files)
        for folder in {self._root, *self._recent_folders, *map(os.path.dirname, hints)} & self._files.keys():
            with suppress(OSError):
                if os.stat(folder).st_mtime_ns != self._folder_times.get(folder):  # noqa: PTH116
                    yield from filter(None, self._search(folder, None))
        for path in {*self._recent_files, *hints}:
            known = self._files.get(os.path.dirname(path), {})  # noqa: PTH120
            if path in known and (change := self._look_at(path, known)):
                yield change

    def forget_file(self, path: str) -> None:
        """Have the file reported again, even if it does not change."""
        self._files.get(os.path.dirname(path), {}).pop(path, None)  # noqa: PTH120

    def _search(self, top: str, met: set[str] | None) -> Iterator[Change | None]:
        """Search a folder and those under it. Without `met`, only names that are new are looked at."""
        folders = [top]
        while folders:
            folder = folders.pop()
            if met is not None:
                met.add(folder)
            for entry in self._entries(folder):
                known = self._files.get(folder, {})
                if met is None and (entry.path in known or entry.path in self._files):
                    continue
                if not _is_folder(entry):
                    yield self._look_at(entry.path, known) if _is_wanted(entry.name) else None
                elif not is_junk(entry.name, False) and self._may_enter(entry):
                    folders.append(entry.path)
            yield None

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        """List a folder, and forget the files that have left it."""
        try:
            modified = os.stat(folder).st_mtime_ns  # noqa: PTH116
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            self._forget(folder)
            if not isinstance(error, FileNotFoundError):
                self.closed_folders[folder] = error
            return []
        self.closed_folders.pop(folder, None)
        if self._folder_times.get(folder) != modified:
            self._folder_times[folder] = self._recent_folders[folder] = modified
        known = self._files.setdefault(folder, {})
        for path in known.keys() - {entry.path for entry in entries}:
            del known[path]
        return entries

    def _look_at(self, path: str, known: dict[str, Version]) -> Change | None:
        try:
            version = Version.of(os.stat(path))  # noqa: PTH116
        except FileNotFoundError:
            known.pop(path, None)
            return None
        except OSError:  # Whoever opens it will learn the cause, and report it.
            version = Version(0, 0, 0)
        if known.get(path) == version:
            return None
        known[path], self._recent_files[path] = version, version.modified
        return path, version

    def _may_enter(self, folder: os.DirEntry[str]) -> bool:
        """Follow a link only if it leads somewhere new, since links may loop."""
        if not folder.is_symlink():
            return True
        target, root = Path(os.path.realpath(folder)), Path(os.path.realpath(self._root))
        overlaps = target.is_relative_to(root) or root.is_relative_to(target)
        return not overlaps and self._links.setdefault(target, folder.path) == folder.path

    def _forget(self, folder: str) -> None:
        for memory in (self._files, self._folder_times, self.closed_folders):
            memory.pop(folder, None)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _is_wanted(name: str) -> bool:
    return not (is_junk(name, True) or name.lower().endswith(UNFINISHED))


def _latest(times: dict[str, int]) -> dict[str, int]:
    return {path: times[path] for path in heapq.nlargest(RECENT, times, key=times.__getitem__)}
