"""List visits for review, the most urgent first."""

import json
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.records.cases import MIXED_UP, CaseStatus, select_cases
from posterior_pole.clinic.records.visits import STATUSES, Visit, group_into_visits, visits_of
from posterior_pole.clinic.review.masking import record_listed, second_looks
from posterior_pole.clinic.store.connection import folded
from posterior_pole.clinic.store.database import Store

ROWS_PER_PAGE = 10
OTHER_VISITS_PER_ROW = 2
MOST_SEARCH_WORDS = 8


class ReviewStatus(StrEnum):
    OPEN = "To review"
    SIGNED = "Signed"
    ALL = "All"


@dataclass(frozen=True)
class Filter:
    review_status: ReviewStatus = ReviewStatus.OPEN
    search: str = ""
    """Each of these words must be in the patient's ID or name, or in a file's name."""
    since: date | None = None
    until: date | None = None
    statuses: Collection[CaseStatus] = ()


ALL_OPEN = Filter()


@dataclass(frozen=True)
class Worklist:
    visits: list[Visit]
    """Second looks come first, and then the most urgent patient. A patient's visits stay together."""
    counts: dict[CaseStatus, int]
    """The number of visits of each status, before the filter's `statuses` are applied."""
    second_looks: set[int]
    """The ids of the cases that need a second look. Their visits are still to review."""


@dataclass(frozen=True)
class WorklistRow:
    visit: Visit
    other_visits: list[Visit]
    needs_second_look: bool


@dataclass(frozen=True)
class WorklistPage:
    """One page of rows, with the totals of the whole list."""

    rows: list[WorklistRow]
    counts: dict[CaseStatus, int]
    page_count: int
    visit_count: int
    photograph_count: int


def worklist(store: Store, wanted: Filter = ALL_OPEN) -> Worklist:
    with store.reading() as database:
        pending = second_looks(database)
        visits = group_into_visits(
            select_cases(database, *_condition(wanted, {case.patient.id for case in pending}))
        )
    pending_visits = {(case.patient.id, case.taken) for case in pending}

    def needs_second_look(visit: Visit) -> bool:
        return (visit.patient.id, visit.taken) in pending_visits

    if wanted.review_status == ReviewStatus.OPEN:
        visits = [visit for visit in visits if visit.open or needs_second_look(visit)]
    elif wanted.review_status == ReviewStatus.SIGNED:
        visits = [visit for visit in visits if not visit.open]
    counts = Counter(visit.status for visit in visits)
    if wanted.statuses:
        visits = [visit for visit in visits if visit.status in wanted.statuses]
    visits.sort(key=lambda visit: (not needs_second_look(visit), visit.rank))
    by_patient: dict[int, list[Visit]] = {}
    for visit in visits:
        by_patient.setdefault(visit.patient.id, []).append(visit)
    return Worklist(
        [visit for own_visits in by_patient.values() for visit in own_visits],
        {status: counts[status] for status in STATUSES if counts[status]},
        {case.id for case in pending},
    )


def worklist_page(store: Store, wanted: Filter = ALL_OPEN, page: int = 1) -> WorklistPage:
    """Return one page of the worklist, or the first if it is past the end, and record it as shown."""
    listed = worklist(store, wanted)
    page_count = math.ceil(len(listed.visits) / ROWS_PER_PAGE)
    start = (page - 1) * ROWS_PER_PAGE if page <= page_count else 0
    rows = []
    for visit in listed.visits[start : start + ROWS_PER_PAGE]:
        others = [other for other in visits_of(store, visit.patient.id) if other.taken != visit.taken]
        second_look = any(case.id in listed.second_looks for case in visit.cases)
        rows.append(WorklistRow(visit, others[:OTHER_VISITS_PER_ROW], second_look))
    record_listed(store, (visit for row in rows for visit in (row.visit, *row.other_visits)))
    photograph_count = sum(len(visit.cases) for visit in listed.visits)
    return WorklistPage(rows, listed.counts, page_count, len(listed.visits), photograph_count)


def has_cases(store: Store) -> bool:
    with store.reading() as database:
        return database.execute("SELECT 1 FROM cases LIMIT 1").fetchone() is not None


def has_open_visits(store: Store) -> bool:
    return bool(worklist(store).visits)


def _condition(wanted: Filter, second_look_patients: set[int]) -> tuple[str, list[object]]:
    """Return the filter as SQL. Each term keeps or drops whole visits, so none is judged on a part."""
    terms = ["c.taken BETWEEN ? AND ?"]
    values: list[object] = [(wanted.since or date.min).isoformat(), (wanted.until or date.max).isoformat()]
    if wanted.review_status == ReviewStatus.OPEN:
        terms.append(
            "p.id IN (SELECT patient_id FROM cases WHERE signoff_id IS NULL"
            f" UNION SELECT patient_id FROM cases WHERE id IN ({MIXED_UP})"
            " UNION SELECT value FROM json_each(?))"
        )
        values.append(json.dumps(list(second_look_patients)))
    for word in folded(wanted.search).split()[:MOST_SEARCH_WORDS]:
        terms.append(
            "p.id IN (SELECT id FROM patients WHERE instr(folded(code || ' ' || name), ?)"
            " UNION SELECT patient_id FROM cases WHERE id IN"
            " (SELECT case_id FROM arrivals WHERE instr(folded(name || ' ' || coalesce(stem, '')), ?)))"
        )
        values += [word, word]
    return " AND ".join(terms), values
