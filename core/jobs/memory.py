"""Keep a process that runs all day small, and keep the garbage collector out of its way."""

import ctypes
import gc
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

RELEASE_SECONDS = 10


@contextmanager
def releasing_free_memory() -> Iterator[None]:
    """Hand freed memory back to the system now and then. Unlike other allocators, glibc's would keep it."""
    ended = threading.Event()

    def release() -> None:
        while not ended.wait(RELEASE_SECONDS):
            ctypes.CDLL(None).malloc_trim(0)

    if platform.libc_ver()[0] == "glibc":
        threading.Thread(target=release, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Use this while making very many objects that all stay alive, which a collection would walk in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
