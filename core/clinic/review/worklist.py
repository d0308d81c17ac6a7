"""Which visits to list, in which order, and which case to review next."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.records.cases import MIXED_UP, Case, CaseStatus, select_cases
from posterior_pole.clinic.records.visits import STATUSES, Visit, gather, visits_of
from posterior_pole.clinic.store.database import Store, folded


class ReviewStatus(StrEnum):
    OPEN = "To review"
    SIGNED = "Signed"
    ALL = "All"


@dataclass(frozen=True)
class Filter:
    review_status: ReviewStatus = ReviewStatus.OPEN
    search: str = ""
    """Words that must all be in the patient's code or name, or in a file's name."""
    since: date | None = None
    until: date | None = None
    statuses: Collection[CaseStatus] = ()


@dataclass(frozen=True)
class Worklist:
    visits: list[Visit]
    """The most pressing patient first, with that patient's other visits next."""
    counts: dict[CaseStatus, int]
    """Visits in order of need, before the filter's `standings` narrow them."""


def worklist(store: Store, wanted: Filter = Filter()) -> Worklist:
    with store.reading() as database:
        visits = gather(select_cases(database, *_condition(wanted)))
    if wanted.review_status != ReviewStatus.ALL:
        visits = [visit for visit in visits if visit.open == (wanted.review_status == ReviewStatus.OPEN)]
    counts = Counter(visit.status for visit in visits)
    if wanted.statuses:
        visits = [visit for visit in visits if visit.status in wanted.statuses]
    visits.sort(key=lambda visit: visit.rank)
    places: dict[int, int] = {}
    visits.sort(key=lambda visit: places.setdefault(visit.patient.id, len(places)))
    return Worklist(visits, {status: counts[status] for status in STATUSES if counts[status]})


def next_case(
    store: Store,
    after: Case | None = None,
    skipped: Collection[int] = (),
    wanted: Filter = Filter(),
) -> Case | None:
    """The fellow eye; then the most pressing case, of those that the filter lists while any is left.

    Skipped cases come round again at the end.
    """
    current = [after.id] if after else []

    def first(visits: Iterable[Visit], but: Collection[int]) -> Case | None:
        return next(
            (case for visit in visits for case in visit.cases if case.reviewable and case.id not in but), None
        )

    passed = {*skipped, *current}
    same_day = (
        [visit for visit in visits_of(store, after.patient.id) if visit.taken == after.taken] if after else []
    )
    if case := first(same_day, passed):
        return case
    if wanted != Filter() and (case := first(worklist(store, wanted).visits, passed)):
        return case
    visits = worklist(store).visits
    return first(visits, passed) or first(visits, current)


def has_cases(store: Store) -> bool:
    with store.reading() as database:
        return database.execute("SELECT 1 FROM cases LIMIT 1").fetchone() is not None


def _condition(wanted: Filter) -> tuple[str, list[str]]:
    """Each term keeps or drops a whole visit, so that no visit is judged on some of its photographs."""
    terms = ["c.taken BETWEEN ? AND ?"]
    values = [(wanted.since or date.min).isoformat(), (wanted.until or date.max).isoformat()]
    if wanted.review_status == ReviewStatus.OPEN:
        terms.append(
            "p.id IN (SELECT patient_id FROM cases WHERE signoff_id IS NULL"
            f" UNION SELECT patient_id FROM cases WHERE id IN ({MIXED_UP}))"
        )
    for word in folded(wanted.search).split()[:8]:
        terms.append(
            "p.id IN (SELECT id FROM patients WHERE instr(folded(code || ' ' || name), ?)"
            " UNION SELECT patient_id FROM cases WHERE id IN"
            " (SELECT case_id FROM arrivals WHERE instr(folded(name || ' ' || coalesce(stem, '')), ?)))"
        )
        values += [word, word]
    return " AND ".join(terms), values
