"""Import what needs PyTorch in the background, so that the first page does not wait for it."""

import gc
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib import import_module

import streamlit as st

_importer = ThreadPoolExecutor(1)
_begun: list[Future[None]] = []


def begin_imports(names: Sequence[str]) -> None:
    _begun.append(_importer.submit(_import, names))


def wait_for_imports() -> None:
    """Call this before importing what needs PyTorch: two threads importing at once can break each other."""
    if not all(one.done() for one in _begun):
        with st.spinner("Loading the model"):
            join_imports()


def join_imports() -> None:
    """The same, where there is no page to draw on."""
    wait(_begun)


def _import(names: Sequence[str]) -> None:
    for name in names:
        import_module(f"posterior_pole.{name}")
    gc.freeze()  # Or each full collection walks what they brought, and holds a click up for half a second.
