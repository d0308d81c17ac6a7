"""Store the label tables that are uploaded with their pictures, and read them in the background."""

import errno
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from posterior_pole.clinic.store.database import Store
from posterior_pole.disk import (
    DRAFT,
    flush_folder,
    make_folder,
    move,
    remove_folder,
    staged,
    write_atomically,
)
from posterior_pole.errors import EntryError, LabelError, PosteriorPoleError, UnreadableFileError
from posterior_pole.jobs import Job, JobProcess
from posterior_pole.labels.report import ImportReport
from posterior_pole.options import WORKBOOKS
from posterior_pole.progress import Track

if TYPE_CHECKING:
    import pandas as pd

    from posterior_pole.evaluation.dataset import FeatureDataset
    from posterior_pole.inference.grader import Grader

NAME, FILES, CASES, FAULTS, REPORT = "name", "files", "cases", "faults.txt", "report.json"
CORRECTION = "correction"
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
    def correction(self) -> Job:
        """Return the job that reads new labels for a table that has been read. The old hold until it ends."""
        return Job(self.folder / CORRECTION)

    @property
    def being_read(self) -> bool:
        return self.job.running or self.correction.running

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
        """Return what could hold the labels, by name: spreadsheets, newest first, or class folders."""
        root, files = self.folder / FILES, self.files()
        sheets = [file for file in files if file.suffix.lower() in SPREADSHEETS and file.name[0] not in ".~"]
        if sheets or not files:
            sheets.sort(key=lambda file: -file.stat().st_mtime_ns)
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
        job = self.correction if self.job.succeeded else self.job
        if not job.running:
            write_atomically(job.folder / NAME, label_file.encode())
            job.start(_read_table, self.folder)

    def resume(self) -> None:
        for job in (self.job, self.correction):
            job.resume(_read_table, self.folder)

    def forget_correction(self) -> None:
        """Remove what a correction that has ended left behind, such as the reason why it failed."""
        if not self.correction.running:
            self.correction.remove()

    def require_present(self) -> None:
        if not (self.folder / FILES).exists():
            raise LabelError(
                "A label table that this needs has been removed. Upload it again, or choose other cases."
            )

    def load_dataset(self) -> FeatureDataset:
        """Return the labels and features that reading the table gave."""
        from posterior_pole.evaluation.dataset import FeatureDataset  # PyTorch is slow to import.

        self.require_present()
        dataset = FeatureDataset.load(self.folder / CASES)
        return replace(dataset, table=dataset.table.assign(file=dataset.table["file"].map(self.locate)))

    def save_dataset(self, dataset: FeatureDataset) -> None:
        """Swap the whole folder, so that a crash cannot pair one version's labels with another's features."""
        folder, draft = self.folder / CASES, self.folder / f"{DRAFT}{CASES}"
        dataset.save(draft)
        remove_folder(folder)
        move(draft, folder)
        flush_folder(self.folder)

    def locate(self, file: str) -> str:
        """Return where a picture is now, since the store may have been moved after the table was read."""
        _, found, rest = file.partition(str(Path(self.token, FILES)))
        return f"{self.folder / FILES}{rest}" if found else file

    def remove(self) -> None:
        self.correction.remove()
        self.job.remove()


def uploaded_table(store: Store, token: str) -> UploadedTable:
    if not re.fullmatch("[0-9a-f]{16}", token):
        raise EntryError("There is no such table.")
    return UploadedTable(store.folder / "tables" / token)


def uploaded_tables(store: Store) -> list[UploadedTable]:
    """Return the store's tables, newest first."""
    folders = sorted(store.folder.glob(f"tables/*/{FILES}"), key=lambda folder: -folder.stat().st_mtime)
    return [UploadedTable(folder.parent) for folder in folders]


def _read_table(process: JobProcess, table_folder: str) -> None:
    # PyTorch and pandas are slow to import, and only the background process needs them.
    from posterior_pole.evaluation.dataset import rows_to_score
    from posterior_pole.inference.grader import Grader
    from posterior_pole.labels.tables import read_label_table

    folder, label_file = Path(table_folder), (process.job.folder / NAME).read_text("utf-8")
    uploaded = UploadedTable(folder)
    path = uploaded.label_files()[label_file]
    has_pictures_beside = any(file.suffix.lower() not in SPREADSHEETS for file in path.parent.rglob("*.*"))
    store_prefix = f"{folder / FILES}/"  # Messages name files as the user knows them, without this.
    try:
        table, report = read_label_table(path, path.parent if has_pictures_beside else folder / FILES)
        rows = rows_to_score(path, table, "all")
        dataset, errors = _with_features(uploaded, path, rows, Grader(), process.track)
    except LabelError as error:
        raise LabelError(str(error).replace(store_prefix, "")) from None
    uploaded.save_dataset(dataset)
    write_atomically(folder / NAME, label_file.encode())
    write_atomically(folder / REPORT, json.dumps(asdict(report)).encode())
    write_atomically(folder / FAULTS, "\n".join(map(str, errors)).replace(store_prefix, "").encode())
    _score_ahead(uploaded)


def _score_ahead(uploaded: UploadedTable) -> None:
    """Spare the Thresholds page the wait. If the active model cannot score the table, that page says why."""
    from posterior_pole.clinic.grading.active_model import active, model_path
    from posterior_pole.clinic.retraining.scores import scores_on
    from posterior_pole.inference.feature_grader import FeatureGrader

    with suppress(PosteriorPoleError):
        store = Store(uploaded.folder.parents[2])
        scores_on(store, uploaded.token, FeatureGrader(model_path(store, active(store))))


def _with_features(
    uploaded: UploadedTable, path: Path, rows: pd.DataFrame, grader: Grader, track: Track
) -> tuple[FeatureDataset, list[UnreadableFileError]]:
    """Give each row its picture's features, and embed only the pictures that have none from before."""
    import pandas as pd

    from posterior_pole.evaluation.dataset import CAMERA, FIELD, TABLE, FeatureDataset
    from posterior_pole.inference.summaries import P_MACULA

    saved = uploaded.folder / CASES / TABLE
    old = uploaded.load_dataset() if uploaded.job.succeeded and saved.exists() else None
    if old is None or old.extractor != grader.model.extractor or CAMERA not in old.table:
        return FeatureDataset.read(path, rows, grader, track)
    # A picture that was sent again since then may be another picture.
    read_at = saved.stat().st_mtime_ns
    unchanged = {str(file) for file in uploaded.files() if file.stat().st_mtime_ns < read_at}
    row_of = {str(file): row for row, file in rows["file"].items() if str(file) in unchanged}
    kept = old.where(old.table["file"].isin(row_of))
    if kept.table.empty:
        return FeatureDataset.read(path, rows, grader, track)
    seen = {name: kept.table[name].to_numpy() for name in (CAMERA, P_MACULA, FIELD) if name in kept.table}
    relabelled = rows.loc[kept.table["file"].map(row_of)].assign(**seen)
    others = rows.drop(relabelled.index)
    embeddings = track(grader.embed(others["file"]), total=len(others), description="Reading new pictures")
    added, errors = FeatureDataset.collect(others, embeddings)
    return replace(kept + added, table=pd.concat([relabelled, added.table])), errors
