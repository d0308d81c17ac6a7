"""Import what needs PyTorch in the background, so that the first page does not wait for it."""

import gc
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import streamlit as st

from posterior_pole.jobs.memory import collector_paused

PAGES_WITHOUT_PYTORCH = ("due", "upload", "worklist")
"""These are drawn while the rest loads, so they import their own modules."""
DEMO_MODULES = ("dashboard.screens.demo.page", "inference.saliency.gradcam")
IMPORTED_ON_FIRST_USE = (
    "clinic.exports.letters.posteriors",
    "clinic.retraining.retrain",
)
"""The grad-cam package is left to the first map. It brings torchvision and Matplotlib, which take 190 MB."""
FIRST_PAGE_SECONDS = 3
"""Importing waits this long at most for a browser to get its first page, which it would slow down."""

_importer = ThreadPoolExecutor(1)
_pending: list[Future[None]] = []
_may_begin = threading.Event()


def dashboard_modules() -> list[str]:
    """Return the modules of every page that may need PyTorch, and those that a click imports later."""
    screens = sorted(Path(__file__).parents[1].glob("screens/*/[a-z]*.py"))
    return [
        f"dashboard.screens.{file.parent.name}.{file.stem}"
        for file in screens
        if file.parent.name not in PAGES_WITHOUT_PYTORCH
    ] + list(IMPORTED_ON_FIRST_USE)


def preload(modules: Iterable[str]) -> None:
    """Start importing the modules. If one fails the rest go on, and the page that needs it reports why."""
    _pending.append(_importer.submit(_import_all, list(modules)))


def _import_all(modules: list[str]) -> None:
    _may_begin.wait(FIRST_PAGE_SECONDS)
    with collector_paused():
        for name in modules:
            with suppress(Exception):
                import_module(f"posterior_pole.{name}")
        # Otherwise each full collection walks all that was imported, and delays a click by half a second.
        gc.freeze()


def begin_imports() -> None:
    """Let the preloading begin, now that a browser has drawn its first page, or a page needs it."""
    _may_begin.set()


def wait_for_imports() -> None:
    """Wait for the preloading, behind a spinner.

    Call this before importing what needs PyTorch: two threads that import it at once can break each other.
    """
    if not all(future.done() for future in _pending):
        with st.spinner("Loading the model"):
            join_imports()


def join_imports() -> None:
    """Wait for the preloading without drawing anything, as a download's callback must."""
    begin_imports()
    wait(_pending)
