"""Count what became of a period's visits, in all or by month, camera or reviewer.

Only signed visits are compared and have their outcomes counted, so nothing here tells of a masked answer.
"""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from posterior_pole.clinic.records.visits import Visit, in_period, select_visits, upload_days
from posterior_pole.clinic.review.agreement import Share, Summary, summarise_visits
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.jobs.memory import collector_paused
from posterior_pole.referral.clinician_grade import REFERRALS
from posterior_pole.referral.decision import Decision

UNKNOWN_CAMERA = "Camera not known"
_CAMERAS = """SELECT case_id, name FROM observations
    JOIN picture_formats f ON f.id = format_id JOIN cameras ON cameras.id = f.camera_id"""
_FIRST_SIGNED = """SELECT case_id, substr(min(at), 1, 10) FROM signed_photographs
    JOIN signoffs s ON s.id = signoff_id
    WHERE reader = 1 AND case_id IN (SELECT value FROM json_each(?)) GROUP BY case_id"""


class By(StrEnum):
    MONTH = "Month"
    CAMERA = "Camera"
    REVIEWER = "Reviewer"


@dataclass(frozen=True)
class Rates:
    visits: int
    signed: Share
    routine: Share
    referred: Share
    """This counts urgent referrals too. Like the other outcomes, it is a share of the signed visits."""
    urgent: Share
    retake: Share
    seen_in_time: Share
    """This is a share of the referrals that have been seen, or whose date has passed."""
    median_wait: float | None
    """This is in days, from a visit's upload to its first sign-off."""


@dataclass(frozen=True)
class Figures:
    whole: Rates
    groups: Mapping[By, Mapping[str, Rates]]
    """The latest month comes first, and cameras and reviewers are in the order of their names."""
    agreement: Summary


class _Fate(NamedTuple):
    """This is what became of one visit. Each field is None until it is known."""

    outcome: Decision | None
    seen_in_time: bool | None
    wait: int | None


@collector_paused()
def figures(store: Store, since: date | None = None, until: date | None = None) -> Figures:
    """Return all of a period's figures at once, because reading its visits is most of the work."""
    with store.reading() as database:
        visits = select_visits(database, *in_period(since, until))
        cameras = dict(database.execute(_CAMERAS).fetchall())
        waits, agreement = _waits(database, visits), summarise_visits(database, visits)
    today = store.today()
    fates = [_fate(visit, waits.get(visit.id), today) for visit in visits]
    groups: dict[By, defaultdict[str, list[_Fate]]] = {by: defaultdict(list) for by in By}
    for visit, fate in zip(visits, fates, strict=True):
        known = (cameras[case.id] for case in visit.cases if case.id in cameras)
        groups[By.CAMERA][next(known, UNKNOWN_CAMERA)].append(fate)
        groups[By.MONTH][visit.taken.isoformat()[:7]].append(fate)
        if visit.signoff and visit.signed:
            groups[By.REVIEWER][visit.signoff.reviewer].append(fate)
    by_group = {
        by: {name: _rates(own[name]) for name in sorted(own, reverse=by is By.MONTH)}
        for by, own in groups.items()
    }
    return Figures(_rates(fates), by_group, agreement)


def count_visits(store: Store) -> int:
    with store.reading() as database:
        (count,) = database.execute(
            "SELECT count(*) FROM (SELECT DISTINCT patient_id, taken FROM cases)"
        ).fetchone()
    return int(count)


def _waits(database: Database, visits: Sequence[Visit]) -> dict[int, int]:
    uploaded = upload_days(database, [visit.id for visit in visits if visit.signed])
    return {
        case_id: max(0, (date.fromisoformat(signed) - uploaded[case_id]).days)
        for case_id, signed in database.execute(_FIRST_SIGNED, [json.dumps(list(uploaded))])
    }


def _fate(visit: Visit, wait: int | None, today: date) -> _Fate:
    action = visit.action if visit.signed else None
    if action is None:
        return _Fate(None, None, wait)
    can_tell = action.is_referral and (visit.seen or action.due < today)
    return _Fate(
        action.outcome, (visit.seen is not None and visit.seen <= action.due) if can_tell else None, wait
    )


def _rates(fates: Sequence[_Fate]) -> Rates:
    outcomes = Counter(fate.outcome for fate in fates if fate.outcome)
    signed, days = outcomes.total(), [fate.wait for fate in fates if fate.wait is not None]
    return Rates(
        visits=len(fates),
        signed=Share(signed, len(fates)),
        routine=Share(outcomes[Decision.ROUTINE], signed),
        referred=Share(sum(outcomes[outcome] for outcome in REFERRALS), signed),
        urgent=Share(outcomes[Decision.URGENT], signed),
        retake=Share(outcomes[Decision.UNGRADABLE], signed),
        seen_in_time=Share.true_of([fate.seen_in_time for fate in fates if fate.seen_in_time is not None]),
        median_wait=statistics.median(days) if days else None,
    )
