"""Label tables that were uploaded with their pictures. Run as a module, this reads one's pictures."""

import errno
import re
import shutil
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import make_folder, staged, write_atomically
from posterior_pole.errors import EntryError, LabelError
from posterior_pole.jobs import Job, JobProcess
from posterior_pole.options import WORKBOOKS

NAME, FILES, CASES, FAULTS = "name", "files", "cases", "faults.txt"
SPREADSHEETS = (".csv", ".tsv", *WORKBOOKS)


@dataclass(frozen=True)
class UploadedTable:
    folder: Path

    @property
    def job(self) -> Job:
        return Job(self.folder)

    @property
    def name(self) -> str:
        at = datetime.fromtimestamp((self.folder / FILES).stat().st_mtime)
        chosen = (
            (self.folder / NAME).read_text("utf-8") if (self.folder / NAME).exists() else "Files not yet read"
        )
        return f"{chosen} ({at:%Y-%m-%d %H:%M:%S})"

    @property
    def faults(self) -> list[str]:
        return (self.folder / FAULTS).read_text("utf-8").splitlines()

    def files(self) -> list[Path]:
        return sorted(file for file in (self.folder / FILES).rglob("*") if file.is_file())

    def candidates(self) -> dict[str, Path]:
        """Its spreadsheets by name, or else the folder that holds its classes' folders."""
        root, files = self.folder / FILES, self.files()
        sheets = [file for file in files if file.suffix.lower() in SPREADSHEETS and file.name[0] not in ".~"]
        if sheets or not files:
            return {file.relative_to(root).as_posix(): file for file in sheets}
        tops = list(root.iterdir())
        top = (
            tops[0] if len(tops) == 1 and any(file.parent not in (root, tops[0]) for file in files) else root
        )
        return {"Folders named after classes" if top == root else top.name: top}

    def add(self, name: str, content: bytes) -> None:
        """Whatever the name says, the file stays inside the table's folder."""
        parts = [re.sub(r"[:\x00]", "_", part) for part in re.split(r"[/\\]", name) if part.strip(". ")]
        file = self.folder.joinpath(FILES, *parts or ["unnamed"])
        make_folder(self.folder)
        try:
            with staged(content, self.folder) as place:
                place(file)
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            raise EntryError("its name is too long for this disk; shorten it, in the table too") from None

    def read(self, candidate: str) -> None:
        write_atomically(self.folder / NAME, candidate.encode())
        self.job.start(__name__)

    def resume(self) -> None:
        self.job.resume(__name__)

    def locate(self, file: str) -> str:
        """Where a picture is now, if the store has been moved or restored since the table was read."""
        _, within, rest = file.partition(str(Path(self.folder.name, FILES)))
        return f"{self.folder / FILES}{rest}" if within else file

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def uploaded_table(store: Store, token: str) -> UploadedTable:
    if not re.fullmatch("[0-9a-f]{16}", token):
        raise EntryError("There is no such table.")
    return UploadedTable(store.folder / "tables" / token)


def uploaded_tables(store: Store) -> list[UploadedTable]:
    """The latest first."""
    folders = sorted(store.folder.glob(f"tables/*/{FILES}"), key=lambda folder: -folder.stat().st_mtime)
    return [UploadedTable(folder.parent) for folder in folders]


def _read(work: JobProcess) -> None:
    from posterior_pole.evaluation.dataset import FeatureDataset, rows_to_score
    from posterior_pole.inference.grader import Grader
    from posterior_pole.labels.tables import read_labels

    folder = work.job.folder
    path = UploadedTable(folder).candidates()[(folder / NAME).read_text("utf-8")]
    beside = (
        path.parent
        if any(file.suffix.lower() not in SPREADSHEETS for file in path.parent.rglob("*.*"))
        else None
    )
    within = f"{folder / FILES}/"
    try:
        table = rows_to_score(path, read_labels(path, beside or folder / FILES), "all")
        cases, errors = FeatureDataset.read(path, table, Grader(), work.track)
    except LabelError as error:
        raise LabelError(str(error).replace(within, "")) from None
    cases.save(folder / CASES)
    write_atomically(folder / FAULTS, "\n".join(map(str, errors)).replace(within, "").encode())


if __name__ == "__main__":
    work = JobProcess(sys.argv[1])
    work.do(lambda: _read(work))
