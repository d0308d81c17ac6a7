"""Which visits to list, in which order, and which case to review next."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.cases import MIXED_UP, Case, Standing, select_cases
from posterior_pole.clinic.store import Store, folded
from posterior_pole.clinic.visits import STANDINGS, Visit, gather, visits_of


class Status(StrEnum):
    OPEN = "To review"
    SIGNED = "Signed"
    ALL = "All"


@dataclass(frozen=True)
class Filter:
    status: Status = Status.OPEN
    search: str = ""
    """Words that must all be in the patient's code or name, or in a file's name."""
    since: date | None = None
    until: date | None = None
    standings: Collection[Standing] = ()


@dataclass(frozen=True)
class Worklist:
    visits: list[Visit]
    """The most pressing patient first, with that patient's other visits next."""
    counts: dict[Standing, int]
    """Visits in order of need, before the filter's `standings` narrow them."""


def worklist(store: Store, wanted: Filter = Filter()) -> Worklist:
    with store.reading() as database:
        visits = gather(select_cases(database, *_condition(wanted)))
    if wanted.status != Status.ALL:
        visits = [visit for visit in visits if visit.open == (wanted.status == Status.OPEN)]
    counts = Counter(visit.standing for visit in visits)
    if wanted.standings:
        visits = [visit for visit in visits if visit.standing in wanted.standings]
    visits.sort(key=lambda visit: visit.rank)
    places: dict[int, int] = {}
    visits.sort(key=lambda visit: places.setdefault(visit.patient.id, len(places)))
    return Worklist(visits, {standing: counts[standing] for standing in STANDINGS if counts[standing]})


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
    if wanted.status == Status.OPEN:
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
