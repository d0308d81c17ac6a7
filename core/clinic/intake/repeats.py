"""Handle a photograph that is uploaded again, so that it stays one case."""

from posterior_pole.clinic.intake.upload_log import UploadStatus
from posterior_pole.clinic.records.cases import require_case
from posterior_pole.clinic.records.patient_matching import patient_for
from posterior_pole.clinic.records.patients import differences
from posterior_pole.clinic.store.database import Database
from posterior_pole.imaging.identity import Identity, normalise_id


def merge_duplicate(database: Database, copy_id: int, earlier_id: int) -> None:
    """Make one case of two different files that turn out, when decoded, to hold the same pixels."""
    copy, earlier = require_case(database, copy_id), require_case(database, earlier_id)
    patient = copy.patient
    origin, eye_and_date = database.execute(
        "SELECT origin, slot FROM cases WHERE id = ?", [copy_id]
    ).fetchone()
    numbered = normalise_id(patient.identifier) != patient.source_id
    identity = Identity(
        (patient.source_id or "") if numbered else patient.identifier,
        copy.eye,
        copy.taken if copy.date_known else None,
        patient.name,
        patient.birth_date,
        patient.sex,
        patient.issuer,
        eye_and_date,
    )
    query = "UPDATE arrivals SET case_id = NULL WHERE case_id = ? RETURNING id"
    log_ids = [row["id"] for row in database.execute(query, [copy_id])]
    database.execute("DELETE FROM cases WHERE id = ?", [copy_id])
    already_flagged = UploadStatus.MIX_UP in _logged(database, earlier_id, identity)
    if differences(patient, earlier.patient) and not already_flagged:
        status = UploadStatus.MIX_UP
    else:
        status = reconcile_repeat(database, earlier_id, identity, copy.name, origin)
    database.executemany(
        "UPDATE arrivals SET case_id = ?, fate = iif(fate = 'mix-up', fate, ?) WHERE id = ?",
        [(earlier_id, status, log_id) for log_id in log_ids],
    )


def reconcile_repeat(
    database: Database, case_id: int, identity: Identity, file_name: str, origin: str
) -> UploadStatus:
    """Fill in what a second copy states and the case lacks. A copy that contradicts the case is a mix-up."""
    case = require_case(database, case_id)
    if identity.source_id and identity.source_id == case.patient.source_id:
        # The files that follow in this folder then go to the same patient.
        database.execute(
            "UPDATE cases SET origin = ? WHERE patient_id = ?"
            " AND origin = (SELECT origin FROM cases WHERE id = ?)",
            [origin, case.patient.id, case_id],
        )
    if _logged(database, case_id, identity):
        return UploadStatus.REPEAT  # The file says nothing new, even if the case has been corrected since.
    stated = (identity.source_id, identity.eye, identity.taken)
    on_record = (case.patient.source_id, case.eye, case.taken if case.date_known else None)
    if any(new and old and new != old for new, old in zip(stated, on_record, strict=True)):
        return UploadStatus.MIX_UP
    if identity.identifier and not case.patient.source_id:
        patient_id = patient_for(database, identity, file_name, origin)
        database.execute(
            "UPDATE cases SET patient_id = ?, origin = ?, slot = ? WHERE id = ?",
            [patient_id, origin, identity.eye_and_date_in_name, case_id],
        )
    database.execute("UPDATE cases SET eye = ? WHERE id = ? AND eye IS NULL", [identity.eye, case_id])
    if identity.taken and not case.date_known:
        database.execute("UPDATE cases SET taken = ?, dated = 1 WHERE id = ?", [str(identity.taken), case_id])
    return UploadStatus.REPEAT


def _logged(database: Database, case_id: int, identity: Identity) -> set[str]:
    """Return the statuses of this case's earlier uploads that stated the same patient ID, eye and date."""
    rows = database.execute(
        "SELECT fate FROM arrivals WHERE case_id = ? AND stem IS ? AND eye IS ? AND taken IS ?",
        [case_id, identity.source_id, identity.eye, identity.taken and identity.taken.isoformat()],
    )
    return {row["fate"] for row in rows}
