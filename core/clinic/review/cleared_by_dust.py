"""List the open cases that became routine when their camera's dust was left out."""

from posterior_pole.clinic.cameras.registry import CASES_OF_CAMERA, Camera
from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.review.masking import record_shown
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.decision import Decision

_CLEARED_SINCE_DUST = """
    c.signoff_id IS NULL AND EXISTS (
        SELECT 1 FROM readings now JOIN posteriors clean ON clean.id = now.posterior_id
        JOIN readings earlier ON earlier.case_id = now.case_id AND earlier.model = now.model
        JOIN posteriors dusty ON dusty.id = earlier.posterior_id
        WHERE now.id = c.reading_id AND now.decision = 'routine' AND earlier.decision != 'routine'
        AND clean.dust_specks AND clean.dust_profile IS NOT dusty.dust_profile
    )
"""


def cleared_by_dust(store: Store, camera: Camera) -> list[Case]:
    """Return those of one camera that are not masked, and record that their answers are shown."""
    with store.reading() as database:
        cases = select_cases(database, f"c.id IN ({CASES_OF_CAMERA}) AND {_CLEARED_SINCE_DUST}", [camera.id])
    cleared = [case for case in cases if case.model_says is Decision.ROUTINE]
    record_shown(store, cleared)
    return cleared
