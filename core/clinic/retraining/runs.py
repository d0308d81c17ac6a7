"""Start and list a clinic's retraining runs, each of which has a numbered folder."""

import itertools
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import write_atomically
from posterior_pole.jobs import Job, JobProcess
from posterior_pole.options import Recipe

RUNS, REQUEST = "retrained", "request.json"


@dataclass(frozen=True)
class Request:
    sources: list[str]
    recipe: Recipe = Recipe.HEADS
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def name(self) -> str:
        return f"clinic-{self.folder.name}"

    @property
    def model(self) -> str:
        """The new model's folder within the store, as an activation records it."""
        return f"{RUNS}/{self.folder.name}/{self.name}"

    @property
    def output(self) -> Path:
        return self.folder / self.name

    @property
    def job(self) -> Job:
        return Job(self.folder)

    @property
    def request(self) -> Request:
        asked = Request(**json.loads((self.folder / REQUEST).read_bytes()))
        return replace(asked, recipe=Recipe(asked.recipe))

    def start(self) -> None:
        """Start the run, or try it again. A paper's network continues from its last checkpoint."""
        if not self.job.succeeded:  # It may have succeeded since a tab offered to try again.
            self.job.start(_carry_out)

    def resume(self) -> None:
        self.job.resume(_carry_out)

    def discard(self) -> None:
        if not self.job.succeeded:
            self.job.remove()


def runs(store: Store) -> list[Run]:
    """Return the runs, newest first."""
    folders = [file.parent for file in store.folder.glob(f"{RUNS}/*/{REQUEST}")]
    return [Run(folder) for folder in sorted(folders, key=lambda folder: -int(folder.name))]


def start_run(store: Store, request: Request) -> Run:
    with store.user_errors():
        for number in itertools.count(1 + max((int(run.folder.name) for run in runs(store)), default=0)):
            run = Run(store.folder / RUNS / str(number))
            try:
                run.folder.mkdir(parents=True)
            except FileExistsError:  # Another tab took this number.
                continue
            break
        write_atomically(run.folder / REQUEST, json.dumps(asdict(request)).encode())
        run.start()
    return run


def _carry_out(work: JobProcess) -> None:
    # Listing the runs must not import PyTorch.
    from posterior_pole.clinic.retraining.retrain import carry_out

    carry_out(work)
