"""Keep a process that runs all day small, and keep the garbage collector out of its way."""

import ctypes
import gc
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from weakref import WeakSet

RELEASE_SECONDS = 5


class Holder(Protocol):
    def release_if_idle(self) -> None:
        """Free what can be made again, unless it has been used since the last call."""


_holders: WeakSet[Holder] = WeakSet()
_lock = threading.Lock()


def release_when_idle(holder: Holder) -> None:
    """This has an effect only within `releasing_free_memory`, and does not keep the holder alive."""
    with _lock:
        _holders.add(holder)


@contextmanager
def releasing_free_memory() -> Iterator[None]:
    """Every few seconds, hand back to the system what idle holders and the allocator have kept."""
    ended = threading.Event()

    def keep_releasing() -> None:
        while not ended.wait(RELEASE_SECONDS):
            release()

    thread = threading.Thread(target=keep_releasing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def release() -> None:
    with _lock:
        holders = list(_holders)
    for holder in holders:
        holder.release_if_idle()
    if platform.libc_ver()[0] == "glibc":  # Unlike other allocators, it keeps what is freed.
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Use this while making very many objects that all stay alive, which a collection would walk in vain."""
    was_enabled = gc.isenabled()
    if was_enabled:  # Otherwise another thread may turn it on first, and this one leave it off.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
