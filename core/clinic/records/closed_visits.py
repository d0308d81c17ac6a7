"""List the visits whose review is over without loading each, since a clinic has tens of thousands."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from posterior_pole.clinic.records.cases import CaseStatus
from posterior_pole.clinic.records.visits import visits_of_cases
from posterior_pole.clinic.store.database import Database
from posterior_pole.imaging.identity import is_placeholder

_SIGNED_AS = "group_concat(DISTINCT s.outcome || s.per_photograph || u.eye || u.use || (e.grade IS NULL))"


class ClosedVisit(NamedTuple):
    id: int
    patient_id: int
    status: CaseStatus
    photographs: int


def closed_visits(database: Database, condition: str, values: Sequence[object]) -> list[ClosedVisit]:
    """Return the visits that a condition keeps, latest first. It must keep only visits that are not open.

    Visits that were signed alike have the same status, so only one of each kind is loaded to find it.
    """
    rows = database.execute(
        f"SELECT min(c.id), p.id, count(*), p.stem, {_SIGNED_AS} FROM cases c"
        " JOIN patients p ON p.id = c.patient_id JOIN signoffs s ON s.id = c.signoff_id"
        " JOIN signed_photographs u ON u.signoff_id = s.id AND u.case_id = c.id"
        " LEFT JOIN signed_eyes e ON e.signoff_id = s.id AND e.eye = u.eye"
        f" WHERE {condition} GROUP BY p.id, c.taken ORDER BY c.taken DESC, max(s.id) DESC",
        values,
    ).fetchall()
    is_nobody = cache(lambda source_id: source_id is not None and is_placeholder(source_id))
    kinds = [(is_nobody(source_id), signed_as) for *_, source_id, signed_as in rows]
    examples = {kind: row[0] for kind, row in zip(kinds, rows, strict=True)}
    statuses = {visit.id: visit.status for visit in visits_of_cases(database, examples.values())}
    return [
        ClosedVisit(id, patient_id, statuses[examples[kind]], photographs)
        for kind, (id, patient_id, photographs, *_) in zip(kinds, rows, strict=True)
    ]
