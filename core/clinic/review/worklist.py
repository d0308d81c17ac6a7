"""List visits for review, the most urgent first."""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.intake.upload_log import latest_change
from posterior_pole.clinic.records.cases import MIXED_UP, CaseStatus
from posterior_pole.clinic.records.closed_visits import ClosedVisit, closed_visits
from posterior_pole.clinic.records.signoffs import AWAITS_SECOND_LOOK
from posterior_pole.clinic.records.visits import (
    STATUSES,
    Visit,
    in_period,
    latest_first,
    select_visits,
    upload_days,
    visits_of_cases,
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
    """Second looks come first, then the most urgent, then the latest closed. A patient's stay together."""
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
        listed, counts = _listed(database, wanted)
        return Worklist(_loaded(database, listed), counts)


def open_visits(store: Store, wanted: Filter = ALL_OPEN) -> list[Visit]:
    """Return the open visits that a filter keeps, even if it also lists those whose review is over."""
    return worklist(store, replace(wanted, review_status=ReviewStatus.OPEN)).visits


def worklist_page(
    store: Store, wanted: Filter = ALL_OPEN, page: int = 1, rows_per_page: int = ROWS_PER_PAGE
) -> WorklistPage:
    """Return one page of the worklist, or the first if it is past the end, and record it as shown."""
    with store.reading() as database:
        listed, counts = _listed(database, wanted)
        page_count = math.ceil(len(listed) / rows_per_page)
        start = (page - 1) * rows_per_page if page <= page_count else 0
        visits = _loaded(database, listed[start : start + rows_per_page])
        rows = list(_rows(database, visits, store.today()))
    record_listed(store, (visit for row in rows for visit in (row.visit, *row.other_visits)))
    photograph_count = sum(len(one.cases) if isinstance(one, Visit) else one.photographs for one in listed)
    return WorklistPage(rows, counts, page_count, len(listed), photograph_count)


def latest_change_of_lists(store: Store) -> tuple[int, ...]:
    """Return a value that also changes when somebody signs, marks, corrects or deletes something."""
    tables = ("signoffs", "attendances", "amendments", "deletions")
    counters = [f"(SELECT max(rowid) FROM {table})" for table in tables]
    with store.reading() as database:
        row = database.execute(f"SELECT {', '.join(counters)}, count(*) FROM second_looks").fetchone()
    return *latest_change(store), *row


def has_cases(store: Store) -> bool:
    with store.reading() as database:
        return database.execute("SELECT 1 FROM cases LIMIT 1").fetchone() is not None


def has_open_visits(store: Store) -> bool:
    with store.reading() as database:
        unsigned = database.execute("SELECT 1 FROM cases WHERE signoff_id IS NULL LIMIT 1").fetchone()
        return bool(unsigned or _listed(database, ALL_OPEN)[0])


def _listed(database: Database, wanted: Filter) -> tuple[list[Visit | ClosedVisit], dict[CaseStatus, int]]:
    condition, values = _condition(wanted)
    candidates = select_visits(database, f"{condition} AND {_MAY_BE_OPEN}", values)
    still_open = sorted((visit for visit in candidates if visit.open), key=lambda visit: visit.rank)
    visits: list[Visit | ClosedVisit] = [] if wanted.review_status == ReviewStatus.SIGNED else [*still_open]
    if wanted.review_status != ReviewStatus.OPEN:
        open_cases = json.dumps([case.id for visit in still_open for case in visit.cases])
        condition += " AND c.id NOT IN (SELECT value FROM json_each(?))"
        visits += closed_visits(database, condition, [*values, open_cases])
    counts = Counter(visit.status for visit in visits)
    by_patient: dict[int, list[Visit | ClosedVisit]] = {}
    for visit in visits:
        if not wanted.statuses or visit.status in wanted.statuses:
            patient_id = visit.patient.id if isinstance(visit, Visit) else visit.patient_id
            by_patient.setdefault(patient_id, []).append(visit)
    return (
        [visit for own_visits in by_patient.values() for visit in own_visits],
        {status: counts[status] for status in STATUSES if counts[status]},
    )


def _loaded(database: Database, listed: list[Visit | ClosedVisit]) -> list[Visit]:
    closed = visits_of_cases(database, [one.id for one in listed if isinstance(one, ClosedVisit)])
    by_id = {visit.id: visit for visit in closed}
    return [one if isinstance(one, Visit) else by_id[one.id] for one in listed]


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
    terms = [period]
    for word in folded(wanted.search).split()[:MOST_SEARCH_WORDS]:
        terms.append(
            "p.id IN (SELECT id FROM patients WHERE instr(folded(code || ' ' || name), ?)"
            " UNION SELECT patient_id FROM cases WHERE id IN"
            " (SELECT case_id FROM arrivals WHERE instr(folded(name || ' ' || coalesce(stem, '')), ?)))"
        )
        values += [word, word]
    return " AND ".join(terms), values
