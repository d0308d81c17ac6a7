"""Decide how soon an eye should be seen again."""

from posterior_pole.referral.decision import Decision
from posterior_pole.terms import REFERABLE_FROM, SEVERE_FROM

INTERVALS = ("1-2 years", "6-12 months", "3-6 months", "under 3 months", "under 1 month")
"""The default interval for each grade, as the International Council of Ophthalmology advises."""

_LOWEST_GRADE = {Decision.ROUTINE: 0, Decision.REFER: REFERABLE_FROM, Decision.URGENT: SEVERE_FROM}


def recall_grade(decision: Decision, grade: int | None) -> int | None:
    """Return the grade whose interval applies, which is never milder than the decision implies.

    Only a routine outcome or a referral has an interval; any other decision gives None.
    """
    return max(_LOWEST_GRADE[decision], grade or 0) if decision in _LOWEST_GRADE else None


def follow_up(decision: str, interval: str) -> str:
    """Return what happens next, such as "to be seen in 3-6 months" for a referral."""
    return f"next screening in {interval}" if decision == Decision.ROUTINE else f"to be seen in {interval}"
