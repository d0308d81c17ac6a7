"""Spread work over the cores."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import cv2
import torch
from threadpoolctl import ThreadpoolController

_OPENMP = ThreadpoolController().select(user_api="openmp")


def cores() -> int:
    """Count the cores that this process may use, which in a container can be fewer than the machine's."""
    return cv2.getNumberOfCPUs()


@contextmanager
def on_one_core() -> Iterator[None]:
    """Run small PyTorch work on one core, since idle threads would spin on cores that the trunk needs.

    Unlike `torch.set_num_threads`, it affects no other thread.
    """
    torch.get_num_threads()  # A thread's first call sets its own limit, which would undo ours.
    with _OPENMP.limit(limits=1):
        yield


def prefetch[Item, Made](
    work: Callable[[Item], Made], items: Iterable[Item], threads: int, most: int
) -> Generator[Made]:
    """Map `work` over the items on threads, in order, keeping at `most` that many results ahead."""
    begun: deque[Future[Made]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            while begun and (len(begun) >= most or begun[0].done()):
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
