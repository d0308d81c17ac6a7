"""When an eye should be seen again."""

from posterior_pole.referral.decision import Decision
from posterior_pole.terms import REFERABLE_FROM, SEVERE_FROM

INTERVALS = ("1-2 years", "6-12 months", "3-6 months", "under 3 months", "under 1 month")
"""Per grade, as the International Council of Ophthalmology advises."""

LEAST_GRADE = {Decision.ROUTINE: 0, Decision.REFER: REFERABLE_FROM, Decision.URGENT: SEVERE_FROM}


def recall_grade(decision: Decision, grade: int | None) -> int | None:
    """The grade whose interval applies: never milder than the decision. None if there is no verdict."""
    return max(LEAST_GRADE[decision], grade or 0) if decision in LEAST_GRADE else None
