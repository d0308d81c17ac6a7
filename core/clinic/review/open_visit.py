"""Open one visit for review, with the model's answer, its sign-offs and the patient's other visits."""

from dataclasses import dataclass

from posterior_pole.clinic.records.signoffs import SignOff, history_of
from posterior_pole.clinic.records.visits import Visit, latest_first, select_visits
from posterior_pole.clinic.review.masking import record_listed, record_shown
from posterior_pole.clinic.review.model_answer import VisitAnswer, model_answer
from posterior_pole.clinic.store.database import Store


@dataclass(frozen=True)
class OpenVisit:
    visit: Visit
    answer: VisitAnswer | None
    """This is None while the visit is masked or being graded."""
    history: list[SignOff]
    """Every sign-off of its photographs, oldest first."""
    all_visits: list[Visit]
    """Every visit of this patient, the latest first."""

    @property
    def previous(self) -> Visit | None:
        return next((other for other in self.all_visits if other.taken < self.visit.taken), None)


def open_visit(store: Store, case_id: int) -> OpenVisit | None:
    """Return a case's visit and record that its answer was shown, or return None if the case is gone."""
    with store.reading() as database:
        visits = select_visits(database, "p.id = (SELECT patient_id FROM cases WHERE id = ?)", [case_id])
        visit = next((visit for visit in visits for case in visit.cases if case.id == case_id), None)
        if visit is None:
            return None
        history = history_of(database, visit.cases)
        if visit.masked:  # A reason for a second look tells of the model's answer.
            history = [signoff._replace(disagreements=()) for signoff in history]
        opened = OpenVisit(visit, model_answer(database, visit), history, latest_first(visits))
    record_shown(store, visit.cases)
    record_listed(store, (other for other in visits if other is not visit))
    return opened
