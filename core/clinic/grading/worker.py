"""Grade the cases that wait. The supervisor keeps `serve` going in a background process."""

import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from posterior_pole.clinic.grading.active_model import active, active_in, model_path, model_stack
from posterior_pole.clinic.grading.queue import waiting
from posterior_pole.clinic.store.connection import connect, data_version
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.jobs.memory import collector_paused, releasing_free_memory
from posterior_pole.jobs.service import report

if TYPE_CHECKING:  # The server imports this module, and its first page must not wait for PyTorch.
    from posterior_pole.inference.grader import Grader

IDLE_SECONDS, RETRY_SECONDS = 0.1, 5
LOCK = "grader.lock"
FIRST_BATCH = 4
"""A whole batch is searched for dust before any of it is graded, so batches start small and grow."""
CAMERA_SECONDS = 1
"""An idle worker looks at most this often for cameras that have new photographs, or were merged or split."""
REPORT_SECONDS = 1
"""An idle worker says so this often."""


def grade_waiting(
    store: Store, grader: Grader, case_ids: Collection[int] | None = None, chosen: str | None = None
) -> None:
    """Grade these cases, or all that wait, and store each result as soon as it is ready."""
    from posterior_pole.clinic.grading.camera_models import CameraModels
    from posterior_pole.clinic.grading.results import save_result

    models = CameraModels(store, grader, model_stack(store))
    for case_id, outcome, its_grader in models.outcomes(waiting(store) if case_ids is None else case_ids):
        save_result(store, case_id, outcome, its_grader, chosen)


def keep_cameras_current(store: Store, batch_size: int = -1) -> bool:
    """Observe a batch of cases from an earlier release, and learn dust. Return whether there were any."""
    from posterior_pole.clinic.cameras.dust import update_profiles
    from posterior_pole.clinic.cameras.observations import unobserved
    from posterior_pole.clinic.grading.observing import observe_cases

    with store.reading() as database:
        older = unobserved(database, batch_size)
    observe_cases(store, older)
    update_profiles(store, hurried=len(older) == batch_size)
    return bool(older)


def has_work(store: Store) -> bool:
    """Return whether a worker would find a case to grade or observe, or a camera's dust to learn."""
    from posterior_pole.clinic.cameras.dust import changed_formats
    from posterior_pole.clinic.cameras.observations import unobserved

    with store.reading() as database:
        has_camera_work = bool(changed_formats(database) or unobserved(database, 1))
    return has_camera_work or bool(waiting(store, 1))


def serve(home: str, batch_size: str) -> None:
    """Grade whatever arrives, printing a line of JSON for the supervisor before and after each batch.

    With batches of one, which the supervisor asks for after a crash, it returns once nothing waits.
    """
    finished = False
    while not finished:
        try:
            store = Store(home)
            with _sole_grader(store), releasing_free_memory():
                finished = _serve_active_model(store, int(batch_size))
        except PosteriorPoleError as error:
            report(problem=str(error))
            time.sleep(RETRY_SECONDS)


@contextmanager
def _sole_grader(store: Store) -> Iterator[None]:
    """Stand by while another process grades this store, as when `import` runs beside the dashboard."""
    lock = FileLock(store.folder / LOCK)
    with store.user_errors():
        try:
            lock.acquire(blocking=False)
        except Timeout:
            report()
            lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        lock.release()


def _serve_active_model(store: Store, batch_size: int) -> bool:
    """Return True once the work is finished, or False when another model has been activated."""
    with collector_paused():
        from posterior_pole.clinic.grading.stored_models import store_model
        from posterior_pole.inference.grader import Grader

    chosen = active(store)
    grader = Grader(model_path(store, chosen))
    store_model(store, grader.model)
    grader.warm_up()
    report()
    next_look = next_report = 0.0
    size = first_size = min(FIRST_BATCH, batch_size)
    with store.user_errors(), closing(connect(store.path)) as database:
        while True:
            version = data_version(database)
            if active_in(database) != chosen:
                return False
            if case_ids := waiting(store, size):
                report(cases=case_ids)
                grade_waiting(store, grader, case_ids, chosen)
                report()
                size = min(size + len(case_ids), batch_size)
            elif batch_size == 1:
                return True
            elif time.monotonic() < next_look:
                time.sleep(IDLE_SECONDS)
            elif not keep_cameras_current(store, batch_size):
                next_look, size = time.monotonic() + CAMERA_SECONDS, first_size
                while data_version(database) == version:
                    time.sleep(IDLE_SECONDS)
                    if time.monotonic() >= next_report:
                        next_report = time.monotonic() + REPORT_SECONDS
                        report(idle=True)
