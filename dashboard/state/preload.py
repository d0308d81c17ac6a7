"""Import what needs PyTorch in the background, so that the first page does not wait for it."""

import gc
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib import import_module
from pathlib import Path

import streamlit as st

PAGES_WITHOUT_PYTORCH = ("due", "upload", "worklist")
"""These are drawn while the rest loads, so they import their own modules."""
DEMO_MODULES = ("dashboard.screens.demo.page", "inference.saliency.gradcam")
IMPORTED_ON_FIRST_USE = (
    "inference.saliency.gradcam",
    "clinic.exports.letters.posteriors",
    "clinic.retraining.retrain",
)

_importer = ThreadPoolExecutor(1)
_pending: list[Future[object]] = []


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
    _pending.extend(_importer.submit(import_module, f"posterior_pole.{name}") for name in modules)
    # Otherwise each full garbage collection walks all that was imported, and delays a click by half a second.
    _pending.append(_importer.submit(gc.freeze))


def wait_for_imports() -> None:
    """Wait for the preloading, behind a spinner.

    Call this before importing what needs PyTorch: two threads that import it at once can break each other.
    """
    if not all(future.done() for future in _pending):
        with st.spinner("Loading the model"):
            join_imports()


def join_imports() -> None:
    """Wait for the preloading without drawing anything, as a download's callback must."""
    wait(_pending)
