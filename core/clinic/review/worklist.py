"""List visits for review, the most urgent first."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.records.cases import MIXED_UP, CaseStatus
from posterior_pole.clinic.records.signoffs import AWAITS_SECOND_LOOK
from posterior_pole.clinic.records.visits import (
    STATUSES,
    Visit,
    in_period,
    latest_first,
    select_visits,
    upload_days,
)
from posterior_pole.clinic.review.masking import record_listed
from posterior_pole.clinic.review.model_answer import model_answer
from posterior_pole.clinic.store.connection import folded
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.imaging.identity import Eye

ROWS_PER_PAGE = 50
OTHER_VISITS_PER_ROW = 2
MOST_SEARCH_WORDS = 8

# This only narrows the search; `Visit.open` decides.
_MAY_BE_OPEN = f"""(p.id, c.taken) IN (
    SELECT patient_id, taken FROM cases WHERE signoff_id IS NULL
    UNION SELECT patient_id, taken FROM cases WHERE id IN ({MIXED_UP})
    UNION SELECT patient_id, taken FROM cases WHERE patient_id IN (SELECT patient_id FROM possible_duplicates)
    UNION SELECT patient_id, taken FROM signed_photographs u JOIN cases k ON k.id = u.case_id
    WHERE u.signoff_id = k.signoff_id AND u.signoff_id IN (
        SELECT signoff_id FROM disturbed_signoffs UNION SELECT id FROM signoffs s WHERE {AWAITS_SECOND_LOOK}
    )
)"""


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


@dataclass(frozen=True)
class WorklistRow:
    visit: Visit
    grades: Mapping[Eye | None, int | None]
    """These are the signed grades, or else the model's unless it is masked. None means ungradable."""
    reason: str
    waited: int | None
    """This counts the days since the visit's first photograph was uploaded, while the visit is open."""
    other_visits: list[Visit]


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
        return _worklist(database, wanted)


def worklist_page(
    store: Store, wanted: Filter = ALL_OPEN, page: int = 1, rows_per_page: int = ROWS_PER_PAGE
) -> WorklistPage:
    """Return one page of the worklist, or the first if it is past the end, and record it as shown."""
    with store.reading() as database:
        listed = _worklist(database, wanted)
        page_count = math.ceil(len(listed.visits) / rows_per_page)
        start = (page - 1) * rows_per_page if page <= page_count else 0
        rows = list(_rows(database, listed.visits[start : start + rows_per_page], store.today()))
    record_listed(store, (visit for row in rows for visit in (row.visit, *row.other_visits)))
    photograph_count = sum(len(visit.cases) for visit in listed.visits)
    return WorklistPage(rows, listed.counts, page_count, len(listed.visits), photograph_count)


def has_cases(store: Store) -> bool:
    with store.reading() as database:
        return database.execute("SELECT 1 FROM cases LIMIT 1").fetchone() is not None


def has_open_visits(store: Store) -> bool:
    with store.reading() as database:
        unsigned = database.execute("SELECT 1 FROM cases WHERE signoff_id IS NULL LIMIT 1").fetchone()
        return bool(unsigned or _worklist(database, ALL_OPEN).visits)


def _worklist(database: Database, wanted: Filter) -> Worklist:
    visits = select_visits(database, *_condition(wanted))
    if wanted.review_status != ReviewStatus.ALL:
        visits = [visit for visit in visits if visit.open == (wanted.review_status == ReviewStatus.OPEN)]
    counts = Counter(visit.status for visit in visits)
    if wanted.statuses:
        visits = [visit for visit in visits if visit.status in wanted.statuses]
    by_patient: dict[int, list[Visit]] = {}
    for visit in sorted(visits, key=lambda visit: visit.rank):
        by_patient.setdefault(visit.patient.id, []).append(visit)
    return Worklist(
        [visit for own_visits in by_patient.values() for visit in own_visits],
        {status: counts[status] for status in STATUSES if counts[status]},
    )


def _rows(database: Database, visits: list[Visit], today: date) -> Iterable[WorklistRow]:
    patient_ids = json.dumps([visit.patient.id for visit in visits])
    of_patients = latest_first(
        select_visits(database, "p.id IN (SELECT value FROM json_each(?))", [patient_ids])
    )
    uploaded = upload_days(database, [visit.id for visit in visits])
    for visit in visits:
        others = [one for one in of_patients if one.patient.id == visit.patient.id and one.id != visit.id]
        waited = max(0, (today - uploaded.get(visit.id, visit.taken)).days) if visit.open else None
        yield WorklistRow(visit, *_grades_and_reason(database, visit), waited, others[:OTHER_VISITS_PER_ROW])


def _grades_and_reason(database: Database, visit: Visit) -> tuple[dict[Eye | None, int | None], str]:
    if visit.signoff and visit.signed:
        grades = {side: eye.grade for side, eye in visit.signoff.grade.eyes.items()}
        if visit.needs_second_look:
            return grades, " ".join(visit.signoff.disagreements)
        return grades, visit.identity_question.capitalize() or str(visit.action)
    answer = model_answer(database, visit)
    if answer is None:
        return {}, visit.reopened
    return {side: eye.grade for side, eye in answer.eyes.items()}, f"{visit.reopened} {answer.reason}".strip()


def _condition(wanted: Filter) -> tuple[str, list[object]]:
    """Return the filter as SQL. Each term keeps or drops whole visits, so none is judged on a part."""
    period, values = in_period(wanted.since, wanted.until)
    terms = [period, _MAY_BE_OPEN] if wanted.review_status == ReviewStatus.OPEN else [period]
    for word in folded(wanted.search).split()[:MOST_SEARCH_WORDS]:
        terms.append(
            "p.id IN (SELECT id FROM patients WHERE instr(folded(code || ' ' || name), ?)"
            " UNION SELECT patient_id FROM cases WHERE id IN"
            " (SELECT case_id FROM arrivals WHERE instr(folded(name || ' ' || coalesce(stem, '')), ?)))"
        )
        values += [word, word]
    return " AND ".join(terms), values
