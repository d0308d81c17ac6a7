"""What all tabs share: the store, and the grader in the background."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from posterior_pole.clinic.grading.supervisor import GradingSupervisor
from posterior_pole.clinic.retraining.label_tables import uploaded_tables
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.store.database import Store
from posterior_pole.dashboard.state.preload import begin_imports
from posterior_pole.errors import StoreError

SLOW = (
    "dashboard.components.viewer.viewer",
    "dashboard.screens.review.answer",
    "inference.saliency.gradcam",
    "clinic.exports.pdf",
    "clinic.exports.csv",
    "dashboard.ui.datasets",
    "dashboard.screens.thresholds.finder",
    "reporting.curves",
    "dashboard.screens.retrain.models",
    "clinic.retraining.retrain",
    "dashboard.screens.demo.stage",
)


@dataclass(frozen=True)
class Services:
    store: Store
    background: GradingSupervisor


_running = ExitStack()
_lock = threading.Lock()
_started: list[Services] = []


def services() -> Services:
    """Started at the first call that finds the store sound, and stopped when `running` ends."""
    with _lock:
        if not _started:
            store = Store()
            background = _running.enter_context(GradingSupervisor(store))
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
