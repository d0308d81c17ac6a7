"""Take a file in: store it as a case, or note why it makes none."""

import hashlib
from datetime import date
from pathlib import PurePosixPath

from posterior_pole.clinic.intake.metadata import identify
from posterior_pole.clinic.intake.upload_log import UploadStatus
from posterior_pole.clinic.records.patient_matching import patient_for
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.clinic.store.originals import file_for
from posterior_pole.imaging.file_names import from_name
from posterior_pole.imaging.identity import Eye, Identity
from posterior_pole.imaging.io.folders import is_junk
from posterior_pole.imaging.io.reader import Upload
from posterior_pole.imaging.pixels import RefusalError, require_size


def receive(store: Store, upload: Upload, batch: str) -> UploadStatus:
    """When this returns, the original is on the disk and waits to be graded.

    The upload's name may start with its folders. `batch` is the same for files that were sent together.
    """
    if upload_status := refuse_early(store, upload.name, len(upload.content), batch):
        return upload_status
    identity, digest = identify(upload), hashlib.sha256(upload.content).hexdigest()
    origin, file = _origin(batch, upload.name), file_for(digest, upload.name)
    with store.writing() as database:  # Or a crash would leave a photograph that no deletion can reach.
        database.execute("INSERT OR IGNORE INTO discarded VALUES (?)", [file])
    with store.user_errors(), store.originals.staged(upload.content) as keep, store.writing() as database:
        if earlier := database.execute("SELECT id, file FROM cases WHERE digest = ?", [digest]).fetchone():
            keep(earlier["file"])  # Which mends an original that was lost or damaged.
            _read_again_if_failed(database, earlier["id"])
            case, upload_status = (
                earlier["id"],
                _repeat(database, earlier["id"], identity, upload.name, origin),
            )
        else:
            patient = patient_for(database, identity, upload.name, origin)
            keep(file)
            added = database.execute(
                "INSERT INTO cases (patient_id, name, digest, file, eye, taken, dated, origin, slot)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [patient, upload.name, digest, file, identity.eye, *_dating(identity), origin, identity.slot],
            )
            case, upload_status = added.lastrowid, UploadStatus.STORED
        database.execute("DELETE FROM discarded WHERE file = ?", [file])
        _log(database, batch, upload.name, identity, upload_status, identity.remark, case)
    return upload_status


def expect(store: Store, batch: str, files: int) -> None:
    """Say how many files are coming, so that an upload that is cut short does not pass for a whole one."""
    with store.writing() as database:
        database.execute(
            "INSERT OR IGNORE INTO batches VALUES (NULL, ?1, ?2, ?2, ?3, 0)", [batch, now(), files]
        )


def refuse_early(store: Store, name: str, size: int, batch: str) -> UploadStatus | None:
    """Note a file that its name or size rules out. None if its content is wanted."""
    path = PurePosixPath(name)
    inner = set(path.parent.parts[1:]) - {".."}  # The outermost folder is the one that the user chose.
    if is_junk(path.name, True) or any(is_junk(folder, False) for folder in inner):
        upload_status, remark = UploadStatus.PASSED_OVER, "it is a document or a system file"
    else:
        try:
            require_size(size)
        except RefusalError as refusal:
            upload_status, remark = UploadStatus.REFUSED, str(refusal)
        else:
            return None
    with store.writing() as database:
        _log(database, batch, name, from_name(name), upload_status, remark, None)
    return upload_status


def merge_duplicate(database: Database, copy: int, earlier: int) -> None:
    """Make one case of two files that turn out to hold the same pixels."""
    case = database.execute(
        "SELECT c.*, p.code, p.key, p.stem, p.name AS patient_name, p.born FROM cases c"
        " JOIN patients p ON p.id = c.patient_id WHERE c.id = ?",
        [copy],
    ).fetchone()
    code = case["code"] if case["key"] == case["stem"] else case["stem"]
    taken = date.fromisoformat(case["taken"]) if case["dated"] else None
    eye = Eye(case["eye"]) if case["eye"] else None
    identity = Identity(code, eye, taken, case["patient_name"], case["born"], case["slot"])
    logged_uploads = database.execute(
        "UPDATE arrivals SET case_id = NULL WHERE case_id = ? RETURNING id", [copy]
    )
    moved = [row["id"] for row in logged_uploads]
    database.execute("DELETE FROM cases WHERE id = ?", [copy])
    upload_status = _repeat(database, earlier, identity, case["name"], case["origin"])
    database.executemany(
        "UPDATE arrivals SET case_id = ?, fate = iif(fate = 'mix-up', fate, ?) WHERE id = ?",
        [(earlier, upload_status, arrival) for arrival in moved],
    )


def _repeat(database: Database, case_id: int, identity: Identity, name: str, origin: str) -> UploadStatus:
    """A second copy may say what the first did not; if it says otherwise, it is a mix-up."""
    case = database.execute(
        "SELECT c.*, p.stem FROM cases c JOIN patients p ON p.id = c.patient_id WHERE c.id = ?", [case_id]
    ).fetchone()
    if identity.stem and identity.stem == case["stem"]:  # The rest of this folder is the same patient's too.
        query = "UPDATE cases SET origin = ? WHERE patient_id = ? AND origin = ?"
        database.execute(query, [origin, case["patient_id"], case["origin"]])
    claims = [identity.stem, identity.eye, identity.taken and identity.taken.isoformat()]
    said = "SELECT 1 FROM arrivals WHERE case_id = ? AND stem IS ? AND eye IS ? AND taken IS ?"
    if database.execute(said, [case_id, *claims]).fetchone():
        return UploadStatus.REPEAT  # Even if the details were corrected since.
    known = [case["stem"], case["eye"], case["taken"] if case["dated"] else None]
    if any(one and other and one != other for one, other in zip(claims, known, strict=True)):
        return UploadStatus.MIX_UP
    if identity.code and not case["stem"]:
        database.execute(
            "UPDATE cases SET patient_id = ?, origin = ?, slot = ? WHERE id = ?",
            [patient_for(database, identity, name, origin), origin, identity.slot, case_id],
        )
    database.execute("UPDATE cases SET eye = ? WHERE id = ? AND eye IS NULL", [identity.eye, case_id])
    if identity.taken and not case["dated"]:
        database.execute("UPDATE cases SET taken = ?, dated = ? WHERE id = ?", [*_dating(identity), case_id])
    return UploadStatus.REPEAT


def _read_again_if_failed(database: Database, case_id: int) -> None:
    database.execute(
        "UPDATE cases SET reading_id = NULL WHERE id = ? AND signoff_id IS NULL"
        " AND (SELECT decision FROM readings WHERE id = reading_id) = 'error'",
        [case_id],
    )


def _origin(batch: str, name: str) -> str:
    return f"{batch}/{PurePosixPath(name).parent}"


def _dating(identity: Identity) -> tuple[str, bool]:
    return (identity.taken or date.today()).isoformat(), identity.taken is not None


def _log(
    database: Database,
    batch: str,
    name: str,
    identity: Identity,
    upload_status: UploadStatus,
    remark: str,
    case: int | None,
) -> None:
    taken = identity.taken and identity.taken.isoformat()
    database.execute(
        "INSERT INTO batches (key, at, latest) VALUES (?1, ?2, ?2)"
        " ON CONFLICT DO UPDATE SET received = received + 1, latest = ?2",
        [batch, now()],
    )
    database.execute(
        "INSERT INTO arrivals (batch, name, stem, eye, taken, fate, remark, case_id) VALUES (?, ?, ?, ?, ?, "
        "?, ?, ?)",
        [batch, name, identity.stem, identity.eye, taken, upload_status, remark, case],
    )
