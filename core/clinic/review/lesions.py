"""Find the lesions of a stored case. They are part of the model's answer, so a masked case shows none."""

from posterior_pole.clinic.cameras.dust import profiles_and_order
from posterior_pole.clinic.records.anatomy import anatomy_of
from posterior_pole.clinic.records.cases import select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.inference.lesions.found import Lesions
from posterior_pole.referral.decision import Decision


def lesions_of(store: Store, case_id: int) -> Lesions | None:
    """Return a case's lesions without its camera's dust, in about a second, and record nothing.

    It is None for a case that is masked, waiting, deleted, unreadable or not a fundus.
    """
    from posterior_pole.inference.lesions.finder import shipped_finder  # PyTorch is slow to import.

    with store.reading() as database:
        case = next(iter(select_cases(database, "c.id = ?", [case_id])), None)
        anatomy = anatomy_of(database, [case_id]).get(case_id)
        profiles, order = profiles_and_order(database, case_id)
    if case is None or case.masked or not case.has_picture or case.status is Decision.NOT_FUNDUS:
        return None
    try:
        return shipped_finder().find(store.originals.path(case.file), anatomy, profiles, order)
    except UnreadableFileError:
        return None
