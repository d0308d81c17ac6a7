"""Keep masked review honest: record which answers were shown, and ask for second looks.

Pages and commands get their cases from `visits_to_show`, `open_case` and `worklist_page`, which record
as they return. A test refuses any import that would get round them.
"""

import json
from collections.abc import Iterable

from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.records.visits import Visit, visits_of
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.referral.clinician_grade import is_under_referral
from posterior_pole.referral.decision import Decision

# This only narrows the search; `is_under_referral` decides.
_MAY_NEED_SECOND_LOOK = """c.id IN (SELECT k.id FROM cases k
    JOIN signoffs n ON n.id = k.signoff_id JOIN readings m ON m.id = k.reading_id
    WHERE n.blind AND NOT k.shown AND m.decision != n.outcome)"""


def counts_as_masked(case: Case) -> bool:
    """Return whether a sign-off now would be masked: the answer is hidden, and has never been shown."""
    return case.masked and not case.shown


def record_shown(store: Store, cases: Iterable[Case]) -> None:
    """Record that the model's answers for these cases are being shown. Masked cases are left as they are."""
    ids = [case.id for case in cases if isinstance(case.model_says, Decision) and not case.shown]
    if ids:
        with store.writing() as database:
            query = "UPDATE cases SET shown = 1 WHERE id IN (SELECT value FROM json_each(?))"
            database.execute(query, [json.dumps(ids)])


def record_listed(store: Store, visits: Iterable[Visit]) -> None:
    """Record what a list of visits shows. A signed case is listed by its outcome, and not by the model's."""
    record_shown(store, (case for visit in visits for case in visit.cases if not case.signed))


def visits_to_show(store: Store, patient_id: int) -> list[Visit]:
    """Return a patient's visits, the latest first, and record that they were listed."""
    visits = visits_of(store, patient_id)
    record_listed(store, visits)
    return visits


def second_looks(database: Database) -> list[Case]:
    """Return the cases signed masked that the model would refer more urgently, until that has been seen.

    A case appears only once its whole visit is signed, because the answer is hidden until then.
    """
    candidates = select_cases(database, _MAY_NEED_SECOND_LOOK)
    return [case for case in candidates if is_under_referral(case.status, case.model_says)]
