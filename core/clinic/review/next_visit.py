"""Choose which visit to review next."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from posterior_pole.clinic.records.visits import Visit, visits_of_cases
from posterior_pole.clinic.review.worklist import ALL_OPEN, Filter, open_visits
from posterior_pole.clinic.store.database import Store


class NextVisit(NamedTuple):
    """Enough to go to a visit and to preload its photographs. Nothing in it is for showing."""

    id: int
    photographs: list[tuple[int, Path]]
    """Each is a case's id with its original, the likeliest to be diseased first."""


class Place(NamedTuple):
    position: int | None
    """This counts from 1, and is None for a visit that is not among them."""
    total: int
    following: NextVisit | None


def place_of(store: Store, visit_id: int, skipped: Collection[int] = (), wanted: Filter = ALL_OPEN) -> Place:
    """Return where a visit stands among the open ones, and which other visit comes next."""
    visits = open_visits(store, wanted)
    position = next((place for place, visit in enumerate(visits, 1) if _is_among(visit, [visit_id])), None)
    return Place(position, len(visits), _following(store, visits, visit_id, skipped, wanted))


def next_visit(
    store: Store, after: int | None = None, skipped: Collection[int] = (), wanted: Filter = ALL_OPEN
) -> NextVisit | None:
    """Return the visit to review once the one whose id is `after` is signed, or None if none is left.

    That is the same visit if it needs a second look. Otherwise the worklist's order decides, beginning with
    the visits that the filter keeps. Skipped visits come again at the end.
    """
    if after is not None and after not in skipped:
        with store.reading() as database:
            for visit in visits_of_cases(database, [after]):
                if visit.needs_second_look:
                    return _to_preload(store, visit)
    return _following(store, open_visits(store, wanted), after, skipped, wanted)


def _following(
    store: Store, listed: list[Visit], after: int | None, skipped: Collection[int], wanted: Filter
) -> NextVisit | None:
    def first(visits: list[Visit], passed: Collection[int | None]) -> Visit | None:
        return next((visit for visit in visits if visit.reviewable and not _is_among(visit, passed)), None)

    visit = first(listed, {*skipped, after})
    if visit is None:
        everything = listed if wanted == ALL_OPEN else open_visits(store)
        visit = first(everything, {*skipped, after}) or first(everything, [after])
    return _to_preload(store, visit) if visit else None


def _is_among(visit: Visit, case_ids: Collection[int | None]) -> bool:
    return any(case.id in case_ids for case in visit.cases)


def _to_preload(store: Store, visit: Visit) -> NextVisit:
    shown = sorted((case for case in visit.cases if case.has_picture), key=lambda case: -case.risk_score)
    return NextVisit(visit.id, [(case.id, store.originals.path(case.file)) for case in shown])
