"""Keep masked review honest, by recording which of the model's answers have been shown.

Pages and commands get their visits from this module, `open_visit` and `worklist_page`, which record as
they return. A test refuses any import that would get round them.
"""

import json
from collections.abc import Iterable
from datetime import date

from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.records.visits import Visit, in_period, select_visits, visits_of
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.decision import Decision

_CHANGED_IN_PERIOD = """(p.id, c.taken) IN (SELECT patient_id, taken FROM cases k
    JOIN signoffs n ON n.id = k.signoff_id WHERE substr(max(n.at,
        coalesce((SELECT max(at) FROM amendments WHERE case_id = k.id), ''),
        coalesce((SELECT at FROM second_looks WHERE signoff_id = n.id), '')), 1, 10) BETWEEN ? AND ?)"""


def counts_as_masked(visit: Visit) -> bool:
    """Return whether a sign-off now would be masked: the answer is hidden, and has never been shown."""
    return visit.masked and not any(case.shown for case in visit.cases if case.masked)


def record_shown(store: Store, cases: Iterable[Case]) -> None:
    """Record that the model's answers for these cases are being shown. Masked cases are left as they are."""
    ids = [case.id for case in cases if isinstance(case.model_says, Decision) and not case.shown]
    if ids:
        with store.writing() as database:
            query = "UPDATE cases SET shown = 1 WHERE id IN (SELECT value FROM json_each(?))"
            database.execute(query, [json.dumps(ids)])


def record_listed(store: Store, visits: Iterable[Visit]) -> None:
    """Record what a list of visits shows. A signed one is listed by its outcome, and not by the model's."""
    listed = (visit for visit in visits if not visit.signed or visit.needs_second_look)
    record_shown(store, (case for visit in listed for case in visit.cases))


def visits_to_show(store: Store, patient_id: int) -> list[Visit]:
    """Return a patient's visits, the latest first, and record that they were listed."""
    visits = visits_of(store, patient_id)
    record_listed(store, visits)
    return visits


def signed_visits(
    store: Store, since: date | None = None, until: date | None = None, by_signing: bool = False
) -> list[Visit]:
    """Return the visits of a period that are fully signed and await no second look.

    With `by_signing`, a visit's day is that of its latest sign-off, second look or corrected detail.
    """
    condition, days = in_period(since, until)
    with store.reading() as database:
        visits = select_visits(database, _CHANGED_IN_PERIOD if by_signing else condition, days)
    return [visit for visit in visits if visit.signed and not visit.needs_second_look]
