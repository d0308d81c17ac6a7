"""Sign visits in one call, for tests that are about something else."""

from posterior_pole.clinic.records.cases import require_case
from posterior_pole.clinic.records.signoffs import history_of
from posterior_pole.clinic.records.visits import visits_of_cases
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade, most_pressing


def visit_of(store, case):
    """Return the visit of a case, or of a case's id, without recording that it was shown."""
    with store.reading() as database:
        (visit,) = visits_of_cases(database, [getattr(case, "id", case)])
    return visit


def stored_case(store, case_id):
    with store.reading() as database:
        return require_case(database, case_id)


def history(store, case):
    cases = visit_of(store, case).cases
    with store.reading() as database:
        return history_of(database, cases)


def graded_as(visit, grade=0, outcome=None, **by_side):
    """Give each eye the grade, or what `right` or `left` gives it. The outcome ignores a missing eye."""
    answers = {side: by_side.get(side, grade) for side in visit.sides}
    eyes = {side: one if isinstance(one, EyeGrade) else _eye(one) for side, one in answers.items()}
    return VisitGrade(outcome or most_pressing(eye.calls_for for eye in eyes.values()), eyes)


def sign_visit(store, case, grade=0, reviewer="Me", note=None, outcome=None, **by_side):
    """Sign or amend a case's visit. Without a note, one is written only to clear a patient on one eye."""
    visit = visit_of(store, case)
    entry = graded_as(visit, grade, outcome, **by_side)
    if note is None:
        note = "Has one eye." if entry.is_milder_than_findings and not outcome else ""
    return sign(store, visit, entry, reviewer, note)


def _eye(grade):
    return EyeGrade(None) if grade is None else EyeGrade(grade, maculopathy=False, cataract=False)
