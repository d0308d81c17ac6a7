"""Erase a patient's pictures and rows from an uploaded label table."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from posterior_pole.clinic.deletion.traces import Traces
from posterior_pole.clinic.retraining.label_tables import (
    CASES,
    FAULTS,
    FILES,
    NAME,
    REPORT,
    SPREADSHEETS,
    UploadedTable,
)
from posterior_pole.disk import remove_file, write_atomically
from posterior_pole.errors import EntryError, LabelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.imaging.identity import Identity
from posterior_pole.imaging.io.reader import is_dicom
from posterior_pole.imaging.metadata import identify_stream
from posterior_pole.imaging.perceptual_hash import MOST_DIFFERENT, distances, stack
from posterior_pole.labels.spreadsheets import all_rows


class TableErasure:
    """This finds what one table holds of a patient. Nothing changes until `carry_out` is called."""

    def __init__(self, table: UploadedTable, traces: Traces) -> None:
        self.table, self._distinctive, self._root = table, traces.distinctive, table.folder / FILES
        files = table.files()
        self._files = {file for file in files if traces.is_copy(file) or self._names_patient(file)}
        self._remaining: FeatureDataset | None = None
        self.perceptual_hashes = stack([])
        self.may_hold_patient = False
        """A row that stays has one of the patient's short IDs, which may as well be somebody else's."""
        if table.job.succeeded and (table.folder / CASES).exists():
            self._find_rows(table.load_dataset(), traces)
        spreadsheets = {file for file in files if file.suffix.lower() in SPREADSHEETS}
        if self._files or any(map(self._has_row, spreadsheets)):
            self._files |= spreadsheets  # A workbook cannot be rewritten without the patient's rows.
        self.loses_labels = bool(spreadsheets & self._files) and not table.job.succeeded
        """A table that has been read keeps its other labels, and no longer needs its spreadsheet."""
        if self._files and table.being_read:
            raise EntryError(
                f"The label table {table.name} holds this patient, and is still being read. "
                "Delete the patient once it has finished."
            )

    @property
    def holds_patient(self) -> bool:
        return bool(self._files)

    def carry_out(self) -> None:
        """Remove the rows last, so that a second attempt after a crash can still find their pictures."""
        uploaded = self._root.stat()
        self._erase_from_text()
        self.table.forget_correction()
        for file in self._files:
            remove_file(file)
        for folder in sorted(self._root.rglob("*"), reverse=True):  # A folder may be named after the patient.
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
        os.utime(self._root, (uploaded.st_atime, uploaded.st_mtime))  # The table's name shows this time.
        if not self.table.files():
            self.table.remove()
        elif self._remaining:
            self.table.save_dataset(self._remaining)

    def _names_patient(self, file: Path) -> bool:
        """Tell whether the file's path, or its DICOM tags, hold the patient's long ID or full name."""
        with file.open("rb") as stream:
            tags = identify_stream("", stream) if is_dicom(stream) else Identity()
        texts = (file.relative_to(self._root).as_posix(), tags.identifier, tags.name)
        return any(map(self._distinctive.appear_in, filter(None, texts)))

    def _has_row(self, spreadsheet: Path) -> bool:
        try:
            return any(self._distinctive.appear_in(" ".join(row)) for row in all_rows(spreadsheet))
        except LabelError:
            return self._distinctive.appear_in(spreadsheet.read_text("utf-8", "ignore"))

    def _find_rows(self, dataset: FeatureDataset, traces: Traces) -> None:
        rows = dataset.table
        files, patients = [Path(file) for file in rows["file"]], rows["patient"].astype(str)
        theirs: NDArray[np.bool_] = (
            (distances(dataset.perceptual_hashes, traces.perceptual_hashes) <= MOST_DIFFERENT)
            | np.array([file in self._files for file in files], bool)
            | patients.map(self._distinctive.appear_in).to_numpy(bool)
        )
        # Other pictures of the same patient go too. Each source and folder may number its patients from 1.
        groups = list(zip(rows["source"], patients, (file.parent for file in files), strict=True))
        their_groups = {group for group, found in zip(groups, theirs, strict=True) if found and group[1]}
        has_id = patients.map(traces.has_id).to_numpy(bool)
        theirs |= np.array([group in their_groups for group in groups], bool)
        theirs |= has_id & rows["source"].isin(rows["source"][theirs & has_id]).to_numpy()
        self.may_hold_patient = bool((has_id & ~theirs).any())
        if theirs.any():
            self._remaining, self.perceptual_hashes = (
                dataset.where(~theirs),
                dataset.perceptual_hashes[theirs],
            )
            self._files |= {
                file
                for file, found in zip(files, theirs, strict=True)
                if found and file.is_relative_to(self._root)
            }

    def _erase_from_text(self) -> None:
        folder = self.table.folder
        remove_file(folder / REPORT)  # It quotes rows, and its counts no longer hold.
        if (folder / NAME).exists() and self._distinctive.appear_in((folder / NAME).read_text("utf-8")):
            write_atomically(folder / NAME, b"Label table")
        if (folder / FAULTS).exists():
            names = {file.name for file in self._files}
            kept = [
                line
                for line in (folder / FAULTS).read_text("utf-8").splitlines()
                if not self._distinctive.appear_in(line) and not any(name in line for name in names)
            ]
            write_atomically(folder / FAULTS, "\n".join(kept).encode())
