"""The dashboard's retraining runs, each a numbered folder. Run as a module, this carries one out."""

import itertools
import json
import shutil
import sys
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
        """As an activation names it."""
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
        """A whole network goes on from its last checkpoint."""
        if not self.job.succeeded:  # As it may have since a tab offered to try again.
            self.job.start(__name__)

    def resume(self) -> None:
        self.job.resume(__name__)

    def discard(self) -> None:
        if not self.job.succeeded:
            shutil.rmtree(self.folder, ignore_errors=True)


def runs(store: Store) -> list[Run]:
    """The latest first."""
    folders = [file.parent for file in store.folder.glob(f"{RUNS}/*/{REQUEST}")]
    return [Run(folder) for folder in sorted(folders, key=lambda folder: -int(folder.name))]


def start_run(store: Store, request: Request) -> Run:
    with store.user_errors():
        for number in itertools.count(1 + max((int(run.folder.name) for run in runs(store)), default=0)):
            run = Run(store.folder / RUNS / str(number))
            try:
                run.folder.mkdir(parents=True)
            except FileExistsError:  # Another tab's.
                continue
            break
        write_atomically(run.folder / REQUEST, json.dumps(asdict(request)).encode())
        run.start()
    return run


if __name__ == "__main__":
    work = JobProcess(sys.argv[1])

    def carry_out() -> None:
        from posterior_pole.clinic.retraining.retrain import learn
        from posterior_pole.models.bundle import CHECKPOINT

        run = Run(work.job.folder)
        for file in run.output.glob("*"):  # Of an attempt that was cut short while saving.
            if file.name != CHECKPOINT:
                file.unlink()
        learn(
            Store(run.folder.parents[2]),
            run.request.sources,
            run.request.recipe,
            run.request.settings,
            run.output,
            work,
        )

    work.do(carry_out)
