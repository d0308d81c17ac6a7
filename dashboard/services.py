"""What all tabs share: the store, and the grader in the background."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from posterior_pole.clinic.background import Background
from posterior_pole.clinic.runs import runs
from posterior_pole.clinic.store import Store
from posterior_pole.clinic.tables import uploaded_tables
from posterior_pole.dashboard.loading import begin_imports
from posterior_pole.errors import StoreError

SLOW = (
    "dashboard.viewer",
    "dashboard.answer",
    "inference.gradcam",
    "clinic.report",
    "clinic.export",
    "dashboard.labelled",
    "dashboard.finder",
    "exhibits.curves",
    "dashboard.versions",
    "clinic.learning",
    "dashboard.stage",
)


@dataclass(frozen=True)
class Services:
    store: Store
    background: Background


_running = ExitStack()
_turn = threading.Lock()
_started: list[Services] = []


def services() -> Services:
    """Started at the first call that finds the store sound, and stopped when `running` ends."""
    with _turn:
        if not _started:
            store = Store()
            background = _running.enter_context(Background(store))
            with suppress(OSError):  # Its page offers to try again.
                for run in runs(store):
                    run.resume()
                for table in uploaded_tables(store):
                    table.resume()
            begin_imports(SLOW)
            _started.append(Services(store, background))
        return _started[0]


@contextmanager
def running() -> Iterator[None]:
    with _running:
        with suppress(StoreError):  # The page says what is wrong.
            services()
        yield


def store() -> Store:
    return services().store
