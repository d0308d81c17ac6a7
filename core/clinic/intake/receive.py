"""Store an uploaded file as a case, or log why it makes none."""

import hashlib
import io
from datetime import date
from pathlib import PurePosixPath

from posterior_pole.clinic.intake.repeats import reconcile_repeat
from posterior_pole.clinic.intake.upload_log import UploadStatus
from posterior_pole.clinic.records.patient_matching import patient_for
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.clinic.store.originals import file_for
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.file_names import from_name
from posterior_pole.imaging.identity import Identity
from posterior_pole.imaging.io.archives import UNPACK_IT, Archive, is_zip
from posterior_pole.imaging.io.folders import is_junk
from posterior_pole.imaging.io.reader import Upload
from posterior_pole.imaging.metadata import identify
from posterior_pole.imaging.pixels import MAX_BYTES, RefusalError, require_size


def receive(store: Store, upload: Upload, batch: str, senders_day: date | None = None) -> UploadStatus:
    """Store a file, or each file of a zip. When this returns, they are on the disk and wait to be graded.

    The upload's name may start with its folders. `batch` is the same for files that were sent together.
    `senders_day` is today's date where the file comes from, which may be in another time zone than the store.
    The status of a zip is that of its last file.
    """
    if not is_zip(upload.name):
        return receive_one(store, upload, batch, senders_day)
    try:
        archive = Archive(upload.name, io.BytesIO(upload.content))
    except RefusalError as refusal:
        return receive_one(store, UnreadableFileError(upload.name, str(refusal)), batch)
    with store.writing() as database:  # The zip was announced as one file.
        query = "UPDATE batches SET expected = expected + ? WHERE key = ? AND received < expected"
        database.execute(query, [len(archive) - 1, batch])
    return [receive_one(store, file, batch, senders_day) for file in archive][-1]


def receive_one(
    store: Store, upload: Upload | UnreadableFileError, batch: str, senders_day: date | None = None
) -> UploadStatus:
    """Store one photograph, or log why it could not be had."""
    if isinstance(upload, UnreadableFileError):
        return _turn_away(store, batch, upload.name, UploadStatus.REFUSED, upload.cause)
    if status := refuse_early(store, upload.name, len(upload.content), batch):
        return status
    identity, digest = identify(upload), hashlib.sha256(upload.content).hexdigest()
    today = senders_day if senders_day and abs(senders_day - store.today()).days <= 1 else store.today()
    origin, file = f"{batch}/{PurePosixPath(upload.name).parent}", file_for(digest, upload.name)
    # The file is listed first, so that a crash cannot leave a photograph that no deletion would reach.
    with store.writing() as database:
        database.execute("INSERT OR IGNORE INTO discarded VALUES (?)", [file])
    with store.user_errors(), store.originals.staged(upload.content) as keep, store.writing() as database:
        if earlier := database.execute("SELECT id, file FROM cases WHERE digest = ?", [digest]).fetchone():
            keep(earlier["file"])  # This repairs an original that was lost or damaged.
            case_id = earlier["id"]
            _grade_again_if_failed(database, case_id)
            status = reconcile_repeat(database, case_id, identity, upload.name, origin)
        else:
            keep(file)
            case_id = _add_case(database, identity, upload.name, origin, digest, file, today)
            status = UploadStatus.STORED
        database.execute("DELETE FROM discarded WHERE file = ?", [file])
        _log(database, batch, upload.name, identity, status, identity.remark, case_id)
    return status


def announce_batch(store: Store, batch: str, files: int) -> None:
    """Record how many files are coming, so that an interrupted upload is not taken for a complete one."""
    with store.reading() as database:  # Every file announces its batch, and only the first needs to write.
        if database.execute("SELECT 1 FROM batches WHERE key = ?", [batch]).fetchone():
            return
    with store.writing() as database:
        database.execute(
            "INSERT OR IGNORE INTO batches (key, at, latest, expected, received) VALUES (?1, ?2, ?2, ?3, 0)",
            [batch, now(), files],
        )


def refuse_early(store: Store, name: str, size: int, batch: str) -> UploadStatus | None:
    """Log a file that its name or size rules out. Return None if the file's content is wanted."""
    path = PurePosixPath(name)
    inner = set(path.parent.parts[1:]) - {".."}  # The outermost folder is the one that the user chose.
    if is_junk(path.name, True) or any(is_junk(folder, False) for folder in inner):
        return _turn_away(store, batch, name, UploadStatus.PASSED_OVER, "it is a document or a system file")
    if is_zip(name) and size > MAX_BYTES:
        remark = f"it is larger than {MAX_BYTES // 10**6} MB; {UNPACK_IT}"
        return _turn_away(store, batch, name, UploadStatus.REFUSED, remark)
    try:
        require_size(size)
    except RefusalError as refusal:
        return _turn_away(store, batch, name, UploadStatus.REFUSED, str(refusal))
    return None


def _turn_away(store: Store, batch: str, name: str, status: UploadStatus, remark: str) -> UploadStatus:
    with store.writing() as database:
        _log(database, batch, name, from_name(name), status, remark, None)
    return status


def _add_case(
    database: Database, identity: Identity, name: str, origin: str, digest: str, file: str, today: date
) -> int | None:
    patient_id = patient_for(database, identity, name, origin)
    taken, date_known = (identity.taken or today).isoformat(), identity.taken is not None
    return database.execute(
        "INSERT INTO cases (patient_id, name, digest, file, eye, taken, dated, origin, slot)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            patient_id,
            name,
            digest,
            file,
            identity.eye,
            taken,
            date_known,
            origin,
            identity.eye_and_date_in_name,
        ],
    ).lastrowid


def _grade_again_if_failed(database: Database, case_id: int) -> None:
    database.execute(
        "UPDATE cases SET reading_id = NULL WHERE id = ? AND signoff_id IS NULL"
        " AND (SELECT decision FROM readings WHERE id = reading_id) = 'error'",
        [case_id],
    )


def _log(
    database: Database,
    batch: str,
    name: str,
    identity: Identity,
    status: UploadStatus,
    remark: str,
    case_id: int | None,
) -> None:
    taken = identity.taken and identity.taken.isoformat()
    database.execute(
        "INSERT INTO batches (key, at, latest) VALUES (?1, ?2, ?2)"
        " ON CONFLICT DO UPDATE SET received = received + 1, latest = ?2",
        [batch, now()],
    )
    database.execute(
        "INSERT INTO arrivals (batch, name, stem, eye, taken, fate, remark, case_id)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [batch, name, identity.source_id, identity.eye, taken, status, remark, case_id],
    )
