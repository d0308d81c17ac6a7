"""Turn a signed outcome into an action with a date."""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from posterior_pole.referral.clinician_grade import REFERRALS, VisitGrade
from posterior_pole.referral.decision import Decision
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM

ROWS = (*GRADES, "Maculopathy", "Maculopathy involving the centre", "Any other referral", "Retake")
MACULOPATHY, CENTRE, OTHER_REFERRAL, RETAKE = range(len(GRADES), len(ROWS))
INTERVALS = (
    *("1-2 years", "6-12 months", "3-6 months", "under 3 months", "under 1 month", "3 months", "1 month"),
    *("3-6 months", "1 month"),
)
"""These defaults for `ROWS` are the International Council of Ophthalmology's, but for the last two."""

_TIME = re.compile(
    r"(?<![\d.,/])(\d{1,3})(?: *(?:-|\N{EN DASH}|to) *(\d{1,3}))?[ -]*(hour|day|week|month|year)"
)
_SENTENCES = {
    Decision.ROUTINE: "Next screening due {}",
    Decision.REFER: "Refer: to be seen by {}",
    Decision.URGENT: "Urgent referral: to be seen by {}",
    Decision.UNGRADABLE: "Retake by {}; refer if that fails",
}


class Action(NamedTuple):
    outcome: Decision
    due: date
    interval: str
    """These are the clinic's words, such as "1-2 years". They are empty if a reviewer chose the date."""

    @property
    def is_referral(self) -> bool:
        return self.outcome in REFERRALS

    def __str__(self) -> str:
        sentence = _SENTENCES[self.outcome].format(self.due)
        if self.interval and not names_a_time(self.interval):  # They may ask for more haste than the date.
            return f"{sentence} (the clinic's interval: {self.interval})"
        return sentence


def action_for(grade: VisitGrade, taken: date, intervals: Sequence[str] = INTERVALS) -> Action:
    """Return the action with the earliest date that any finding calls for, counted from the day `taken`."""
    outcome = Decision(grade.outcome)
    actions = [action_by_row(outcome, row, taken, intervals[row]) for row in _rows(grade)]
    return min(actions, key=lambda action: action.due)


def action_by_row(outcome: Decision, row: int, taken: date, interval: str) -> Action:
    """Read an interval such as "3-6 months". A recall is due at its start, and anything else by its end.

    The first release took any words. If they name no time, the row's default applies.
    """
    found = _TIME.search(interval.lower())
    if found is None:
        return action_by_row(outcome, row, taken, INTERVALS[row])
    start, end, unit = found.groups()
    count = int(start if outcome is Decision.ROUTINE else end or start)
    return Action(outcome, _after(taken, count, unit), interval)


def names_a_time(interval: str) -> bool:
    return _TIME.search(interval.lower()) is not None


def _rows(grade: VisitGrade) -> list[int]:
    if grade.outcome == Decision.UNGRADABLE:
        return [RETAKE]
    rows = list(_rows_of_diabetic_disease(grade))
    if grade.outcome == Decision.ROUTINE:
        return rows or [0]
    rows = [row for row in rows if row >= REFERABLE_FROM]
    if grade.outcome == Decision.URGENT:
        rows.append(SEVERE_FROM)
    if not rows or any(eye.has_other_finding for eye in grade.eyes.values()):
        rows.append(OTHER_REFERRAL)
    return rows


def _rows_of_diabetic_disease(grade: VisitGrade) -> Iterator[int]:
    for eye in grade.eyes.values():
        if eye.grade is not None:
            yield eye.grade
        if eye.maculopathy:
            yield CENTRE if eye.centre_involved else MACULOPATHY


def _after(day: date, count: int, unit: str) -> date:
    if unit in ("hour", "day", "week"):
        return day + timedelta(**{f"{unit}s": count})
    years, month = divmod(day.month - 1 + count * (12 if unit == "year" else 1), 12)
    _, length = calendar.monthrange(day.year + years, month + 1)
    return date(day.year + years, month + 1, min(day.day, length))
