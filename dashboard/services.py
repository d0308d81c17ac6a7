"""What all tabs share: the store, the grader in the background, and the slow imports."""

import gc
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module

import streamlit as st

from posterior_pole.clinic.background import Background
from posterior_pole.clinic.runs import runs
from posterior_pole.clinic.store import Store
from posterior_pole.clinic.tables import uploaded_tables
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
)


@dataclass(frozen=True)
class Services:
    store: Store
    background: Background
    imported: Future[None]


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
            _started.append(Services(store, background, ThreadPoolExecutor(1).submit(_import_slow)))
        return _started[0]


@contextmanager
def running() -> Iterator[None]:
    with _running:
        with suppress(StoreError):  # The page says what is wrong.
            services()
        yield


def store() -> Store:
    return services().store


def wait_for_imports() -> None:
    """Call this before importing what needs PyTorch: two threads importing at once can break each other."""
    if not services().imported.done():
        with st.spinner("Loading the model"):
            wait([services().imported])
    services().imported.result()


def _import_slow() -> None:
    for name in SLOW:
        import_module(f"posterior_pole.{name}")
    gc.freeze()  # Or each full collection walks what they brought, and holds a click up for half a second.
