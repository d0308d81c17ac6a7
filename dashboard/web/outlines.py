"""Find a photograph's lesions in the background. That takes too long for a run of the page to wait for it."""

import os
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from posterior_pole.clinic.store.database import Store
from posterior_pole.dashboard.state.preload import join_imports
from posterior_pole.dashboard.state.services import store
from posterior_pole.dashboard.web.background import Prefetcher

_Key = tuple[Store, int, tuple[object, ...]]
"""A case's store and id come with its camera's known dust, so that outlines are renewed as more is known."""


def _find(key: _Key) -> dict[str, object] | None:
    join_imports()
    from posterior_pole.clinic.review.lesions import lesions_of  # It needs PyTorch.
    from posterior_pole.dashboard.components.outlines.outlines import describe_outlines

    lesions = lesions_of(key[0], key[1])
    return describe_outlines(lesions) if lesions else None


def _give_way() -> None:
    """Let the page come first, and the grading of new photographs after the outlines that are awaited."""
    if sys.platform == "linux":  # Elsewhere this would lower the whole server, and not one thread.
        os.nice(4)


_outlines = Prefetcher(_find, kept=64, pool=ThreadPoolExecutor(1, initializer=_give_way))
forget_outlines = _outlines.forget


def outlines(case_id: int) -> Future[dict[str, object] | None]:
    """The caller must have checked that the case is not masked."""
    return _outlines.get(_key(case_id))


def expect_outlines(case_ids: Iterable[int]) -> None:
    _outlines.expect([_key(case_id) for case_id in case_ids])


def _key(case_id: int) -> _Key:
    join_imports()
    from posterior_pole.clinic.cameras.dust import dust_rings  # It needs SciPy, which is slow to import.

    return store(), case_id, tuple(dust_rings(store(), case_id))
