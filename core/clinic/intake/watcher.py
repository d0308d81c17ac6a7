"""Take each file of a watched folder into the store, once it is whole and only once."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from posterior_pole.clinic.intake import ledger
from posterior_pole.clinic.intake.from_disk import Contents, DiskFile, take_if_new
from posterior_pole.clinic.intake.ledger import Version
from posterior_pole.clinic.intake.scanner import Change, Scanner
from posterior_pole.clinic.intake.upload_log import Source
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.io.archives import Archive
from posterior_pole.imaging.io.reader import Upload, read

SETTLE_SECONDS = 2
"""A file is not opened until it has stayed unchanged for this long."""
PATIENCE_SECONDS = 60
"""A file that cannot be read counts as still being written until it has stayed unchanged for this long."""
RETRY_SECONDS = 5
SHORTEST_REST_SECONDS, LONGEST_REST_SECONDS, REST_OVER_WORK = 2, 900, 50
"""After a sweep comes a rest of 50 times its length, so that sweeping takes 2% of the time."""
TURN_SECONDS = 2
"""Sweeping and taking each pause after this long, so that neither holds the other up."""
LOCK = "watch.lock"


@dataclass
class _Candidate:
    version: Version
    since: float
    due: float


class Watcher:
    """Each call of `step` looks for changes in the folder, and takes the files that are ready.

    With an `occasion`, the files that the first sweep of that occasion finds are left out for good.
    """

    def __init__(
        self, store: Store, folder: Path, occasion: str = "", clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.scanner = Scanner(folder)
        self.checks_files = True
        """This is turned off after a crash, which leaves the file that caused it to the grader."""
        self.has_swept = False
        self._store, self._folder, self._clock = store, folder, clock
        self._marks = [ledger.folder_mark(str(folder)), ledger.folder_mark(str(folder), occasion)]
        self._leaves_out = bool(occasion) and not ledger.recorded(store, self._marks[1:])
        self._candidates: dict[str, _Candidate] = {}
        self._sweep: Iterator[Change | None] | None = None
        self._sweep_seconds, self._next_sweep = 0.0, clock()

    @property
    def waiting(self) -> int:
        """Count the files that have been found, and are still to be taken."""
        return len(self._candidates)

    @property
    def busy(self) -> bool:
        """Tell whether another step has work to do at once."""
        return self._sweep is not None or bool(self._due())

    def step(self, hints: Collection[str] = ()) -> None:
        """`hints` are paths that the system has reported as changed."""
        changes = self._sweep_on()
        if self._leaves_out:
            ledger.record(self._store, [ledger.old_file_mark(*change) for change in changes])
        else:
            self._consider([*changes, *self.scanner.glance(hints)])
        if self._sweep is None and not self.has_swept:
            ledger.record(self._store, self._marks)
            self.has_swept, self._leaves_out = True, False
        end = self._clock() + TURN_SECONDS
        for path in self._due():
            self._try(path, self._candidates[path])
            if self._clock() > end:
                break

    def _sweep_on(self) -> list[Change]:
        start, changes = self._clock(), list[Change]()
        if self._sweep is None:
            if start < self._next_sweep:
                return changes
            self._sweep, self._sweep_seconds = self.scanner.sweep(), 0.0
        for change in self._sweep:
            if change:
                changes.append(change)
            if self._clock() > start + TURN_SECONDS:
                break
        else:
            self._sweep = None
        self._sweep_seconds += self._clock() - start
        rest = min(max(REST_OVER_WORK * self._sweep_seconds, SHORTEST_REST_SECONDS), LONGEST_REST_SECONDS)
        self._next_sweep = self._clock() + rest
        return changes

    def _consider(self, changes: list[Change]) -> None:
        for mark_of in (ledger.version_mark, ledger.old_file_mark):
            marks = [mark_of(*change) for change in changes]
            known = ledger.recorded(self._store, marks) if marks else set()
            changes = [change for change, mark in zip(changes, marks, strict=True) if mark not in known]
        for path, version in changes:
            if path not in self._candidates or self._candidates[path].version != version:
                self._await_settling(path, version)

    def _await_settling(self, path: str, version: Version) -> None:
        self._candidates[path] = _Candidate(version, self._clock(), self._clock() + SETTLE_SECONDS)

    def _due(self) -> list[str]:
        """Return the files to try now, in the order in which they were written."""
        now = self._clock()
        due = [(one.version.modified, path) for path, one in self._candidates.items() if one.due <= now]
        return [path for _, path in sorted(due)]

    def _try(self, path: str, candidate: _Candidate) -> None:
        file, overdue = DiskFile.under(Path(path), self._folder.parent), candidate.since + PATIENCE_SECONDS
        try:
            with file.opened() as (_, contents):
                version = Version.of(file.path.stat())  # It may have changed even while it was read.
                if version != candidate.version:
                    self._await_settling(path, version)
                elif self.checks_files and self._clock() < overdue and not _is_whole(contents):
                    candidate.due = overdue
                else:
                    self._take(contents)
                    ledger.record(self._store, [ledger.version_mark(path, version)])
                    del self._candidates[path]
        except OSError as error:
            candidate.due = self._clock() + RETRY_SECONDS
            if isinstance(error, FileNotFoundError):
                del self._candidates[path]
                self.scanner.forget_file(path)  # It may come back unchanged, as a share does.
            elif self._clock() >= overdue:  # It is reported once, and is still tried.
                self._take([file.failure(error)])

    def _take(self, contents: Contents) -> None:
        for file in contents:
            with FileLock(self._store.folder / LOCK):  # The command and the dashboard may watch one folder.
                take_if_new(self._store, file, f"{batch_prefix(self._folder)}{self._store.today()}")


def batch_prefix(folder: Path) -> str:
    """Return how the keys of a folder's batches start. A day's files are one batch, across restarts too."""
    return f"{Source.WATCH}:{abs(ledger.folder_mark(str(folder))):x}:"


def _is_whole(contents: Contents) -> bool:
    """Tell whether a picture can be decoded, or a zip has the list of its files, which is written last."""
    if isinstance(contents, Archive):
        return True
    try:
        return all(isinstance(file, Upload) and read(file, at_least=1) for file in contents)
    except UnreadableFileError:
        return False
