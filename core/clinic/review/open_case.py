"""Open one case for review, with its visit and its sign-offs."""

from dataclasses import dataclass

from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.records.visits import Visit, group_into_visits
from posterior_pole.clinic.review.masking import record_listed, record_shown
from posterior_pole.clinic.review.signoff import SignOff, signoffs_in
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.clinician_grade import is_under_referral


@dataclass(frozen=True)
class OpenCase:
    case: Case
    visit: Visit
    all_visits: list[Visit]
    """Every visit of this patient, the latest first."""
    signoffs: list[SignOff]
    """The case's sign-offs, oldest first."""

    @property
    def current_signoff(self) -> SignOff | None:
        return self.signoffs[-1] if self.signoffs else None

    @property
    def needs_second_look(self) -> bool:
        """Whether the case was signed masked, and the model would refer it more urgently."""
        signoff = self.current_signoff
        return bool(signoff and signoff.masked and is_under_referral(self.case.status, self.case.model_says))

    @property
    def suggested_recall(self) -> str | None:
        """The visit's interval, unless the case is signed or a worse photograph decides the visit."""
        return self.visit.recall if self.visit.status is self.case.status and not self.case.signed else None


def open_case(store: Store, case_id: int) -> OpenCase | None:
    """Return the case and record that its answer was shown, or return None if it no longer exists."""
    with store.reading() as database:
        cases = select_cases(database, "p.id = (SELECT patient_id FROM cases WHERE id = ?)", [case_id])
        signoffs = signoffs_in(database, case_id)
    if not cases:
        return None
    visits = sorted(group_into_visits(cases), key=lambda visit: visit.taken, reverse=True)
    case, visit = next((case, visit) for visit in visits for case in visit.cases if case.id == case_id)
    record_shown(store, [case])
    record_listed(store, visits)
    return OpenCase(case, visit, visits, signoffs)
