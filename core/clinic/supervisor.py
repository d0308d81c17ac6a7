"""Run all of a clinic's background work: grade, watch folders, and resume interrupted jobs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Self

from posterior_pole.clinic.grading.background import BackgroundGrader
from posterior_pole.clinic.grading.worker import serve
from posterior_pole.clinic.intake.watched_folders import WatchedFolders
from posterior_pole.clinic.retraining.label_tables import uploaded_tables
from posterior_pole.clinic.retraining.runs import runs
from posterior_pole.clinic.store.database import Store


class Supervisor(BackgroundGrader):
    """This is the dashboard's grader, which also keeps the rest of its background work going."""

    def __init__(self, store: Store, worker: Callable[[str, str], None] = serve) -> None:
        super().__init__(store, worker)
        self.folders = WatchedFolders(store)

    def __enter__(self) -> Self:
        self.folders.__enter__()
        super().__enter__()
        with suppress(OSError):  # A job's own page offers to try it again.
            for run in runs(self._store):
                run.resume()
            for table in uploaded_tables(self._store):
                table.resume()
        return self

    def __exit__(self, *_: object) -> None:
        self.folders.__exit__()
        super().__exit__()
