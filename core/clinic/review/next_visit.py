"""Choose which visit to review next."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit, visits_of_cases
from posterior_pole.clinic.review.worklist import ALL_OPEN, Filter, open_visits
from posterior_pole.clinic.store.database import Store


class NextVisit(NamedTuple):
    """Enough to go to a visit and to preload its photographs. Nothing in it is for showing."""

    id: int
    photographs: list[Case]
    """The likeliest to be diseased comes first."""


class Place(NamedTuple):
    position: int | None
    """This counts from 1, and is None for a visit that is not among them."""
    total: int
    following: NextVisit | None


@dataclass(frozen=True, eq=False)
class ReviewOrder:
    """This reads the open visits once, when they are first needed, so it suits one step of a review."""

    store: Store
    wanted: Filter = ALL_OPEN

    def place_of(self, visit_id: int, skipped: Collection[int] = ()) -> Place:
        """Return where a visit stands among the open ones, and which other visit comes next."""
        places = (place for place, visit in enumerate(self._listed, 1) if _is_among(visit, [visit_id]))
        return Place(next(places, None), len(self._listed), self._following(visit_id, skipped))

    def next_visit(self, after: int | None = None, skipped: Collection[int] = ()) -> NextVisit | None:
        """Return the visit to review once the one whose id is `after` is signed, or None if none is left.

        That is the same visit if it needs a second look. Otherwise the worklist's order decides, beginning
        with the visits that the filter keeps. Skipped visits come again at the end.
        """
        if after is not None and after not in skipped:
            with self.store.reading() as database:
                for visit in visits_of_cases(database, [after]):
                    if visit.needs_second_look:
                        return _to_preload(visit)
        return self._following(after, skipped)

    @cached_property
    def _listed(self) -> list[Visit]:
        return open_visits(self.store, self.wanted)

    def _following(self, after: int | None, skipped: Collection[int]) -> NextVisit | None:
        def first(visits: list[Visit], passed: Collection[int | None]) -> Visit | None:
            return next((one for one in visits if one.reviewable and not _is_among(one, passed)), None)

        visit = first(self._listed, {*skipped, after})
        if visit is None:
            everything = self._listed if self.wanted == ALL_OPEN else open_visits(self.store)
            visit = first(everything, {*skipped, after}) or first(everything, [after])
        return _to_preload(visit) if visit else None


def _is_among(visit: Visit, case_ids: Collection[int | None]) -> bool:
    return any(case.id in case_ids for case in visit.cases)


def _to_preload(visit: Visit) -> NextVisit:
    shown = (case for case in visit.cases if case.has_picture)
    return NextVisit(visit.id, sorted(shown, key=lambda case: -case.risk_score))
