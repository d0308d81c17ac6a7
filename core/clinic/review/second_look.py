"""Find where a masked sign-off is milder than the model's answer, so that it needs a second look."""

from collections.abc import Iterator

from posterior_pole.clinic.review.model_answer import EyeAnswer, VisitAnswer
from posterior_pole.referral.clinician_grade import (
    REFERRALS,
    EyeGrade,
    VisitGrade,
    eye_label,
    usual_outcome,
)
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.visit_rule import UNREADABLE
from posterior_pole.terms import GRADES, REFERABLE_FROM


def disagreements(grade: VisitGrade, answer: VisitAnswer) -> Iterator[str]:
    """Yield a sentence for each eye in which the model sees more danger than the reviewer did."""
    for side, eye in answer.eyes.items():
        signed = grade.eyes.get(side, EyeGrade(None))
        if words := _what_the_model_adds(eye, signed, _outcome_for_eye(grade, signed)):
            yield f"{eye_label(side)}: {words}."
    if answer.caveat and grade.outcome == Decision.ROUTINE and usual_outcome(grade.eyes) is Decision.ROUTINE:
        yield f"The model would not clear the patient: {answer.caveat}."


def _outcome_for_eye(grade: VisitGrade, eye: EyeGrade) -> Decision:
    """A referral for one eye does not excuse the other. An outcome chosen for its own sake holds for both."""
    return eye.calls_for if grade.outcome == usual_outcome(grade.eyes) else Decision(grade.outcome)


def _what_the_model_adds(eye: EyeAnswer, signed: EyeGrade, outcome: Decision) -> str:
    if eye.priority and outcome is not Decision.URGENT:
        return "the model suspects severe or proliferative retinopathy"
    if eye.decision is Decision.REFER and outcome not in REFERRALS:
        return f"the model would refer it ({eye.verdict.reasons[0]})"
    if eye.grade is not None and eye.grade >= REFERABLE_FROM and eye.grade > (signed.grade or 0):
        return f"the model's most probable grade is {GRADES[eye.grade]}"
    if eye.proposal and eye.proposal.maculopathy and not signed.maculopathy:
        return "the model finds maculopathy likely"
    if eye.decision in UNREADABLE and outcome is Decision.ROUTINE:
        return "the model finds a photograph too poor to rule disease out"
    return ""
