"""Choose which case to review next."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.records.visits import Visit, group_into_visits
from posterior_pole.clinic.review.masking import second_looks
from posterior_pole.clinic.review.worklist import ALL_OPEN, Filter, worklist
from posterior_pole.clinic.store.database import Store


class NextCase(NamedTuple):
    """Enough to go to a case and to preload its photograph. It holds nothing of the model's answer."""

    id: int
    photograph: Path | None


def next_case(
    store: Store, after: int | None = None, skipped: Collection[int] = (), wanted: Filter = ALL_OPEN
) -> NextCase | None:
    """Return the case that follows the one whose id is `after`, or None if none is left.

    The rest of its visit comes first, and then the worklist's order, beginning with the visits that the
    filter keeps. A case that needs a second look counts as unreviewed. Skipped cases come again at the end.
    """
    with store.reading() as database:
        same_visit = select_cases(
            database, "(p.id, c.taken) = (SELECT patient_id, taken FROM cases WHERE id = ?)", [after]
        )
        second_look_ids = {case.id for case in second_looks(database)}

    def first(visits: Iterable[Visit], excluded: Collection[int | None]) -> Case | None:
        cases = (case for visit in visits for case in visit.cases if case.id not in excluded)
        return next((case for case in cases if case.reviewable or case.id in second_look_ids), None)

    # The case that was just signed may itself need a second look.
    passed = {*skipped, after} - second_look_ids
    case = first(group_into_visits(same_visit), passed)
    if case is None and wanted != ALL_OPEN:
        case = first(worklist(store, wanted).visits, passed)
    if case is None:
        visits = worklist(store).visits
        case = first(visits, passed) or first(visits, [after])
    if case is None:
        return None
    return NextCase(case.id, store.originals.path(case.file) if case.has_picture else None)
