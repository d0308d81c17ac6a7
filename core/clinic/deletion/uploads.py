"""Erase a patient from uploads that made no case of theirs, and from originals that were moved to others."""

import hashlib
import io
from contextlib import suppress

import pydicom

from posterior_pole.clinic.deletion.other_records import ERASED_FILE_NAME
from posterior_pole.clinic.deletion.traces import Traces
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.clinic.store.originals import file_for
from posterior_pole.disk import write_atomically

PATIENT_TAGS = 0x0010
"""This group of DICOM tags holds the patient's name, IDs, date of birth and address."""


def erase_from_uploads(database: Database, traces: Traces) -> None:
    """Erase the names of refused, unreadable and repeated files that name the patient."""
    distinctive = traces.distinctive

    def names_patient(path: str) -> bool:
        return traces.starts_with_id(path) or distinctive.appear_in(path)

    unreadable = database.execute(
        "SELECT c.id, c.name FROM cases c JOIN patients p ON p.id = c.patient_id"
        " JOIN readings r ON r.id = c.reading_id WHERE p.code = '' AND r.decision = 'error'"
    )
    for case in unreadable.fetchall():
        if names_patient(case["name"]):
            database.execute("DELETE FROM cases WHERE id = ?", [case["id"]])

    for upload in database.execute("SELECT id, name, stem, case_id FROM arrivals").fetchall():
        unclaimed = upload["case_id"] is None and not upload["stem"]
        if traces.has_id(upload["stem"] or "") or (unclaimed and names_patient(upload["name"])):
            database.execute("DELETE FROM arrivals WHERE id = ? AND case_id IS NULL", [upload["id"]])
            # The entry of another patient's case stays, so that an open mix-up keeps its flag.
            query = "UPDATE arrivals SET name = ?, stem = NULL, remark = '' WHERE id = ?"
            database.execute(query, [ERASED_FILE_NAME, upload["id"]])


def erase_from_moved_originals(store: Store, database: Database, traces: Traces) -> None:
    """Blank the patient's DICOM tags in photographs that were moved to others. The pixels do not change."""
    moved = database.execute(
        "SELECT id, file FROM cases WHERE id IN"
        " (SELECT case_id FROM amendments WHERE field = 'patient' AND old_value IS NULL)"
    )
    for case in moved.fetchall():
        if content := _without_patient_tags(store, case["file"], traces):
            digest = hashlib.sha256(content).hexdigest()
            file = file_for(digest, case["file"])
            write_atomically(store.originals.path(file), content)
            database.execute("UPDATE cases SET digest = ?, file = ? WHERE id = ?", [digest, file, case["id"]])
            database.execute("INSERT OR IGNORE INTO discarded VALUES (?)", [case["file"]])


def _without_patient_tags(store: Store, file: str, traces: Traces) -> bytes | None:
    """Return the original without its patient's tags, or None unless it is DICOM that names this patient."""
    with suppress(Exception):  # pydicom raises many kinds of error on a file that is not DICOM.
        dataset = pydicom.dcmread(store.originals.path(file), force=True)
        name = str(dataset.get("PatientName", "")).replace("^", " ")
        if traces.has_id(str(dataset.get("PatientID", ""))) or traces.distinctive.appear_in(name):
            dataset.remove_private_tags()
            for element in dataset.iterall():
                if element.tag.group == PATIENT_TAGS or element.keyword in ("AccessionNumber", "StudyID"):
                    element.clear()
            stream = io.BytesIO()
            dataset.save_as(stream)
            return stream.getvalue()
    return None
