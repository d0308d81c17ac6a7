"""List who is due, who is overdue, and which referrals have not yet been seen."""

from datetime import date, timedelta
from enum import StrEnum
from typing import NamedTuple

from posterior_pole.clinic.records.reviewers import require_reviewer
from posterior_pole.clinic.records.signoffs import SEEN
from posterior_pole.clinic.records.visits import Visit, select_visits, visits_of_cases
from posterior_pole.clinic.review.masking import record_listed
from posterior_pole.clinic.review.signoff import require_unchanged
from posterior_pole.clinic.store.database import Store
from posterior_pole.errors import EntryError
from posterior_pole.jobs.memory import collector_paused
from posterior_pole.referral.recall import Action

# These only narrow the search; each visit's action decides.
_SIGNED = "(p.id, c.taken) IN (SELECT patient_id, taken FROM cases k JOIN signoffs s ON s.id = k.signoff_id"
_NOT_SEEN = f"{_SIGNED} WHERE outcome IN ('refer', 'urgent') AND {SEEN} IS NULL)"
_LAST_AND_DUE = f"""{_SIGNED} WHERE outcome IN ('routine', 'ungradable')
    AND (per_photograph OR date(taken, days || ' days') <= ?)
    AND NOT EXISTS (SELECT 1 FROM cases WHERE patient_id = k.patient_id AND taken > k.taken))"""


class Stage(StrEnum):
    OVERDUE = "Overdue"
    DUE = "Due"
    REFERRED = "Referred, not yet seen"


class FollowUp(NamedTuple):
    visit: Visit
    action: Action
    stage: Stage
    days_left: int
    """This is negative once the date has passed."""


@collector_paused()
def follow_ups(store: Store, within_days: int = 30) -> list[FollowUp]:
    """Return what is outstanding, the earliest date first.

    A recall or a retake is listed from `within_days` before its date, until the patient has a later visit.
    A referral is listed until somebody marks it as seen, whatever later visits show.
    """
    today = store.today()
    horizon = today + timedelta(within_days)
    with store.reading() as database:
        referred = select_visits(database, _NOT_SEEN)
        recalled = select_visits(database, _LAST_AND_DUE, [horizon.isoformat()])
    actions = [(visit, visit.action) for visit in referred if visit.action and visit.action.is_referral]
    actions += [
        (visit, action)
        for visit in recalled
        if (action := visit.action) and not action.is_referral and action.due <= horizon
    ]
    record_listed(store, (visit for visit, _ in actions))
    listed = [
        FollowUp(visit, action, _stage(action, today), (action.due - today).days) for visit, action in actions
    ]
    return sorted(listed, key=lambda one: (one.days_left, one.visit.id))


def mark_seen(store: Store, visit: Visit, day: date | None, reviewer: str) -> None:
    """Record the day on which a referred patient was seen. None takes an earlier mark back."""
    reviewer = require_reviewer(reviewer)
    if day and not visit.taken <= day <= store.today():
        raise EntryError(f"The day is {day}. Give one from the visit, on {visit.taken}, up to today.")
    with store.writing() as database:
        shown, visit = visit, require_unchanged(database, visit)
        if not (visit.action and visit.action.is_referral):
            raise EntryError("This visit was not referred, so there is nothing to mark as seen.")
        if visit.seen != shown.seen:
            raise EntryError("Somebody has changed this referral's mark meanwhile. Cancel, and check it.")
        signoff_ids = sorted({case.signoff_id for case in visit.cases if case.signoff_id})
        database.executemany(
            "INSERT INTO attendances (signoff_id, at, reviewer, seen) VALUES (?, ?, ?, ?)",
            [(id, store.now().isoformat(), reviewer, day and day.isoformat()) for id in signoff_ids],
        )


def recently_seen(store: Store, limit: int = 20) -> list[Visit]:
    """Return the referrals that were last marked as seen, the latest mark first."""
    with store.reading() as database:
        marked = database.execute(
            "SELECT min(k.id) FROM attendances a JOIN signoffs s ON s.id = a.signoff_id"
            " JOIN signed_photographs u ON u.signoff_id = s.id"
            f" JOIN cases k ON k.id = u.case_id AND k.signoff_id = s.id WHERE {SEEN} IS NOT NULL"
            " GROUP BY k.patient_id, k.taken ORDER BY max(a.id) DESC LIMIT ?",
            [limit],
        )
        case_ids = [case_id for (case_id,) in marked]
        by_case = {case.id: visit for visit in visits_of_cases(database, case_ids) for case in visit.cases}
    record_listed(store, by_case.values())
    return [by_case[case_id] for case_id in case_ids]


def _stage(action: Action, today: date) -> Stage:
    if action.due < today:
        return Stage.OVERDUE
    return Stage.REFERRED if action.is_referral else Stage.DUE
