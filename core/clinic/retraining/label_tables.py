"""Store the label tables that are uploaded with their pictures, and read them in the background."""

import errno
import json
import re
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import make_folder, staged, write_atomically
from posterior_pole.errors import EntryError, LabelError
from posterior_pole.jobs import Job, JobProcess
from posterior_pole.labels.report import ImportReport
from posterior_pole.options import WORKBOOKS

if TYPE_CHECKING:
    from posterior_pole.evaluation.dataset import FeatureDataset

NAME, FILES, CASES, FAULTS, REPORT = "name", "files", "cases", "faults.txt", "report.json"
SPREADSHEETS = (".csv", ".tsv", *WORKBOOKS)
CLASS_FOLDERS = "Folders named after classes"


@dataclass(frozen=True)
class UploadedTable:
    """A folder in the store with the uploaded files and, once they are read, their features and labels."""

    folder: Path

    @property
    def token(self) -> str:
        return self.folder.name

    @property
    def job(self) -> Job:
        return Job(self.folder)

    @property
    def name(self) -> str:
        uploaded_at = datetime.fromtimestamp((self.folder / FILES).stat().st_mtime)
        name_file = self.folder / NAME
        title = name_file.read_text("utf-8") if name_file.exists() else "New table"
        return f"{title} ({uploaded_at:%Y-%m-%d %H:%M:%S})"

    @property
    def unreadable_rows(self) -> list[str]:
        """Return a message for each row whose picture is missing or cannot be read."""
        return (self.folder / FAULTS).read_text("utf-8").splitlines()

    @property
    def report(self) -> ImportReport | None:
        """Return how the table was read, or None if no report was kept."""
        file = self.folder / REPORT
        return ImportReport(**json.loads(file.read_bytes())) if file.exists() else None

    def files(self) -> list[Path]:
        return sorted(file for file in (self.folder / FILES).rglob("*") if file.is_file())

    def label_files(self) -> dict[str, Path]:
        """Return what could hold the labels, by name: each spreadsheet, or else the class folders' parent."""
        root, files = self.folder / FILES, self.files()
        sheets = [file for file in files if file.suffix.lower() in SPREADSHEETS and file.name[0] not in ".~"]
        if sheets or not files:
            return {file.relative_to(root).as_posix(): file for file in sheets}
        top, *others = root.iterdir()
        has_subfolders = any(file.parent not in (root, top) for file in files)
        return {top.name: top} if has_subfolders and not others else {CLASS_FOLDERS: root}

    def add(self, name: str, content: bytes) -> None:
        """Store an uploaded file. Whatever its name says, it stays inside the table's folder."""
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

    def read(self, label_file: str) -> None:
        """Start reading one of `label_files`, and its pictures, in the background."""
        write_atomically(self.folder / NAME, label_file.encode())
        self.job.start(_read_table)

    def resume(self) -> None:
        self.job.resume(_read_table)

    def require_present(self) -> None:
        if not (self.folder / FILES).exists():
            raise LabelError(
                "A label table that this needs has been removed. Upload it again, or choose other cases."
            )

    def load_dataset(self) -> "FeatureDataset":
        """Return the labels and features that reading the table gave."""
        from posterior_pole.evaluation.dataset import FeatureDataset  # PyTorch is slow to import.

        self.require_present()
        dataset = FeatureDataset.load(self.folder / CASES)
        return replace(dataset, table=dataset.table.assign(file=dataset.table["file"].map(self.locate)))

    def locate(self, file: str) -> str:
        """Return where a picture is now, since the store may have been moved after the table was read."""
        _, found, rest = file.partition(str(Path(self.token, FILES)))
        return f"{self.folder / FILES}{rest}" if found else file

    def remove(self) -> None:
        self.job.remove()


def uploaded_table(store: Store, token: str) -> UploadedTable:
    if not re.fullmatch("[0-9a-f]{16}", token):
        raise EntryError("There is no such table.")
    return UploadedTable(store.folder / "tables" / token)


def uploaded_tables(store: Store) -> list[UploadedTable]:
    """Return the store's tables, newest first."""
    folders = sorted(store.folder.glob(f"tables/*/{FILES}"), key=lambda folder: -folder.stat().st_mtime)
    return [UploadedTable(folder.parent) for folder in folders]


def _read_table(process: JobProcess) -> None:
    # PyTorch and pandas are slow to import, and only the background process needs them.
    from posterior_pole.evaluation.dataset import FeatureDataset, rows_to_score
    from posterior_pole.inference.grader import Grader
    from posterior_pole.labels.tables import read_label_table

    folder = process.job.folder
    path = UploadedTable(folder).label_files()[(folder / NAME).read_text("utf-8")]
    has_pictures_beside = any(file.suffix.lower() not in SPREADSHEETS for file in path.parent.rglob("*.*"))
    store_prefix = f"{folder / FILES}/"  # Messages name files as the user knows them, without this.
    try:
        table, report = read_label_table(path, path.parent if has_pictures_beside else folder / FILES)
        dataset, errors = FeatureDataset.read(
            path, rows_to_score(path, table, "all"), Grader(), process.track
        )
    except LabelError as error:
        raise LabelError(str(error).replace(store_prefix, "")) from None
    dataset.save(folder / CASES)
    write_atomically(folder / REPORT, json.dumps(asdict(report)).encode())
    write_atomically(folder / FAULTS, "\n".join(map(str, errors)).replace(store_prefix, "").encode())
