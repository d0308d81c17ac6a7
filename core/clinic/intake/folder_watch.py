"""Keep a folder's watcher going in a background process, where a slow share or a crash stops nothing else."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from posterior_pole.clinic.intake.watcher import RETRY_SECONDS, Watcher
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import StoreError
from posterior_pole.jobs.service import Service, report

LOOK_SECONDS = 1
SILENT_SECONDS = 120
SILENT = "it has not answered for some minutes; check the network, unless a large zip is being taken"
STOPPED = "watching it stopped unexpectedly, and is being started again"


@dataclass(frozen=True)
class WatchState:
    searched: bool = False
    """The whole folder has been searched at least once."""
    files: int = 0
    waiting: int = 0
    """So many files have been found, and are still being written or have yet to be stored."""
    problem: str = ""


class FolderWatch(Service):
    """This follows a folder for as long as its `with` block lasts. `occasion` is as for `Watcher`."""

    def __init__(self, store: Store, folder: Path, occasion: str = "") -> None:
        super().__init__()
        self.folder = folder
        self._arguments = (store.folder.parent, folder, occasion)
        self._state, self._heard = WatchState(), time.monotonic()

    @property
    def state(self) -> WatchState:
        silent = time.monotonic() - self._heard > SILENT_SECONDS
        return replace(self._state, problem=SILENT) if silent else self._state

    def _supervise(self) -> None:
        while True:
            for state in self._reports(follow, *self._arguments, self._crashed):
                self._state, self._heard = WatchState(**state), time.monotonic()
            self._state = WatchState(problem=STOPPED)
            if self._ending.wait(RETRY_SECONDS):
                return


def follow(home: str, folder: str, occasion: str, after_crash: str) -> None:
    """Watch the folder for ever, and report after each look. After any fault it is searched afresh."""
    checks_files = after_crash == str(False)
    while True:
        try:
            for state in _states(Store(home), Path(folder), occasion, checks_files):
                checks_files |= state.searched and not state.waiting
                report(**asdict(state))
        except StoreError as error:
            report(problem=f"nothing can be stored at present. {error}")
            time.sleep(RETRY_SECONDS)
        except OSError as error:
            report(problem=f"it cannot be reached ({error.strerror}); its files are taken once it is back")
            time.sleep(LOOK_SECONDS)


def _states(store: Store, folder: Path, occasion: str, checks_files: bool) -> Iterator[WatchState]:
    """Step a watcher until the folder is replaced, as when a share is mounted on it, or is lost."""
    place, watcher = _place_of(folder), Watcher(store, folder, occasion)
    watcher.checks_files = checks_files
    hints: set[str] = set()
    with closing(_hints(folder)) as changes:
        while _place_of(folder) == place:
            watcher.step(hints)
            watcher.checks_files |= watcher.has_swept and not watcher.waiting
            yield WatchState(watcher.has_swept, watcher.scanner.file_count, watcher.waiting, _closed(watcher))
            hints = set() if watcher.busy else next(changes)


def _place_of(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _hints(folder: Path) -> Generator[set[str]]:
    """Yield the paths that the system reports as changed: at once, or else an empty set each second."""
    import watchfiles  # Only the watching process needs it.

    milliseconds = 1000 * LOOK_SECONDS
    # The system may refuse, as when there are more folders than it will watch. Looking finds the files too.
    with suppress(OSError, RuntimeError):
        for changes in watchfiles.watch(
            folder,
            watch_filter=None,
            debounce=milliseconds,
            step=200,
            rust_timeout=milliseconds,
            yield_on_timeout=True,
            force_polling=False,  # Its polling reads the state of every file, three times a second.
            ignore_permission_denied=True,
        ):
            yield {path for _, path in changes}
    while True:
        time.sleep(LOOK_SECONDS)
        yield set()


def _closed(watcher: Watcher) -> str:
    """Say why a folder cannot be listed, without its name, which may be a patient's."""
    for error in watcher.scanner.closed_folders.values():
        return f"it, or a folder in it, cannot be opened ({error.strerror}); check the permissions"
    return ""
