"""Find a model or thresholds that were fitted to dusty photographs, and may clear more without the dust."""

from datetime import datetime

from posterior_pole.clinic.cameras.registry import CASES_OF_CAMERA, Camera
from posterior_pole.clinic.grading.active_model import is_retrained_without_cameras, model_for, model_stack
from posterior_pole.clinic.store.database import Store


def model_learnt_with_dust(store: Store, camera: Camera) -> bool:
    """Return whether a dusty camera is graded by a model that was retrained before dust was left out."""
    model = model_for(store, camera.signatures, model_stack(store))
    return _has_dust(camera) and is_retrained_without_cameras(store, model)


def thresholds_set_with_dust(store: Store, camera: Camera) -> bool:
    """Return whether the thresholds of a dusty camera's newest result are older than any known dust."""
    with store.reading() as database:
        applied = database.execute(
            "SELECT at FROM thresholds WHERE undone IS NULL AND model = (SELECT model FROM posteriors"
            f" WHERE case_id IN ({CASES_OF_CAMERA}) ORDER BY id DESC LIMIT 1) ORDER BY id DESC",
            [camera.id],
        ).fetchone()
        query = "SELECT at FROM dust_profiles WHERE json_array_length(profile, '$.specks') ORDER BY rowid"
        first_dust = database.execute(query).fetchone()
    if not (applied and first_dust and _has_dust(camera)):
        return False
    return datetime.fromisoformat(applied["at"]) <= datetime.fromisoformat(first_dust["at"])


def _has_dust(camera: Camera) -> bool:
    return camera.profile is not None and bool(camera.profile.specks)
