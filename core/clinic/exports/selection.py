"""Choose the visits that may leave the clinic, and give each the identifier that it keeps when amended."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from posterior_pole.clinic.records.amendments import Field
from posterior_pole.clinic.records.signoffs import SignOff, histories_of
from posterior_pole.clinic.records.visits import Visit
from posterior_pole.clinic.review.masking import signed_visits
from posterior_pole.clinic.review.worklist import worklist
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.recall import Action

NAMESPACE = uuid.UUID("706eb354-1486-4b6b-b37e-5910dd47fb86")
"""Every identifier that has been exported is derived from this, so it must never change."""
_CORRECTIONS = f"""SELECT case_id, id, at FROM amendments WHERE case_id IN (SELECT value FROM json_each(?))
    AND field IN ('{Field.PATIENT}', '{Field.NAME}', '{Field.EYE}', '{Field.DATE}')"""


@dataclass(frozen=True)
class Report:
    """A finished visit, as its letter and its exports state it."""

    visit: Visit
    signoff: SignOff
    action: Action
    changed: datetime
    """This is when it was last signed, or its patient, eye or date was last corrected."""
    number: int
    """This grows with each sign-off and each correction."""
    revision: str
    """This is never the same after an amendment as before it."""

    @property
    def amended(self) -> bool:
        return self.signoff.amended or self.changed > self.signoff.at

    @property
    def reference(self) -> str:
        """Return the short identifier that the letter and the files' names carry."""
        return self.uuid_of("report").hex[:12]

    def uuid_of(self, part: str) -> uuid.UUID:
        """Return the identifier of one part of the report, such as an eye's Observation.

        It rests on the patient's record and the visit's first photograph. So it is the same in a restored
        backup, differs between clinics, and never passes to another patient with a photograph that is moved.
        """
        first = min(self.visit.cases, key=lambda case: case.id)
        return uuid.uuid5(NAMESPACE, f"{self.visit.patient.id} {first.id} {first.digest} {part}")


def is_finished(visit: Visit) -> bool:
    """Return whether the visit is fully signed, with no second look or possible mix-up outstanding."""
    return visit.signed and not visit.needs_second_look and not any(case.mixed_up for case in visit.cases)


def count_unfinished(store: Store) -> int:
    return sum(not is_finished(visit) for visit in worklist(store).visits)


def finished_reports(
    store: Store, since: date | None = None, until: date | None = None, by_signing: bool = False
) -> list[Report]:
    """Return the reports of a period, which is chosen as for `signed_visits`."""
    return reports_of(store, signed_visits(store, since, until, by_signing))


def reports_of(store: Store, visits: Iterable[Visit]) -> list[Report]:
    """Return a report for each of these visits that is finished."""
    finished = list(filter(is_finished, visits))
    cases = [case for visit in finished for case in visit.cases]
    corrections: defaultdict[int, dict[int, datetime]] = defaultdict(dict)
    with store.reading() as database:
        histories = histories_of(database, cases)
        for case_id, id, at in database.execute(_CORRECTIONS, [json.dumps(list(histories))]):
            corrections[case_id][id] = datetime.fromisoformat(at)
    reports = []
    for visit in finished:
        signoff, action = visit.signoff, visit.action
        assert signoff
        assert action
        corrected = {id: at for case in visit.cases for id, at in corrections[case.id].items()}
        signoff_ids = {earlier.id for case in visit.cases for earlier in histories[case.id]}
        changed, number = max([signoff.at, *corrected.values()]), len(signoff_ids) + len(corrected)
        revision = f"{signoff.id}.{max(corrected, default=0)}"
        reports.append(Report(visit, signoff, action, changed, number, revision))
    return reports
