"""Work something out in the background, once, and keep the last few answers in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor, Future


class Prefetcher[Key: Hashable, Value]:
    """What is asked for goes ahead of what was only expected. An error or a None is not kept.

    Whoever no longer wants an answer may cancel its future.
    """

    def __init__(self, work: Callable[[Key], Value], kept: int, pool: Executor) -> None:
        self._work, self._kept, self._pool = work, kept, pool
        self._futures: OrderedDict[Key, Future[Value]] = OrderedDict()
        self._expected: list[Key] = []
        self._lock = threading.Lock()

    def get(self, key: Key) -> Future[Value]:
        with self._lock:
            postponed = self._withdraw_expected()
            future = self._start(key)
            self._expect(other for other in postponed if other != key)
            return future

    def expect(self, keys: Iterable[Key]) -> None:
        """Work these out in turn, instead of what was expected before."""
        with self._lock:
            self._withdraw_expected()
            self._expect(keys)

    def forget(self) -> None:
        with self._lock:
            self._withdraw_expected()
            self._futures.clear()

    def _expect(self, keys: Iterable[Key]) -> None:
        self._expected = [key for key in dict.fromkeys(keys) if key not in self._futures][: self._kept // 2]
        for key in self._expected:
            self._start(key)

    def _withdraw_expected(self) -> list[Key]:
        withdrawn = [key for key in self._expected if key in self._futures and self._futures[key].cancel()]
        for key in [key for key, future in self._futures.items() if future.cancelled()]:
            del self._futures[key]
        self._expected = []
        return withdrawn

    def _start(self, key: Key) -> Future[Value]:
        future = self._futures.pop(key, None)
        if future is None or (future.done() and not _has_answer(future)):
            future = self._pool.submit(self._work, key)
        self._futures[key] = future
        while len(self._futures) > self._kept:
            self._futures.popitem(last=False)
        return future


def _has_answer[Value](future: Future[Value]) -> bool:
    return not future.cancelled() and not future.exception() and future.result() is not None
