"""Count what became of a period's visits, in all or by month, camera or reviewer.

Only signed visits are compared and have their outcomes counted, so nothing here tells of a masked answer.
"""

import json
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.records.visits import Visit, in_period, select_visits, upload_days
from posterior_pole.clinic.review.agreement import Share, Summary, summarise_visits
from posterior_pole.clinic.store.database import Database, Store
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


def figures(store: Store, since: date | None = None, until: date | None = None) -> Figures:
    """Return all of a period's figures at once, because reading its visits is most of the work."""
    with store.reading() as database:
        visits = select_visits(database, *in_period(since, until))
        cameras = dict(database.execute(_CAMERAS).fetchall())
        waits, agreement = _waits(database, visits), summarise_visits(database, visits)
    groups: dict[By, defaultdict[str, list[Visit]]] = {by: defaultdict(list) for by in By}
    for visit in visits:
        known = (cameras[case.id] for case in visit.cases if case.id in cameras)
        groups[By.CAMERA][next(known, UNKNOWN_CAMERA)].append(visit)
        groups[By.MONTH][visit.taken.isoformat()[:7]].append(visit)
        if visit.signoff and visit.signed:
            groups[By.REVIEWER][visit.signoff.reviewer].append(visit)
    today = store.today()
    by_group = {
        by: {name: _rates(own[name], waits, today) for name in sorted(own, reverse=by is By.MONTH)}
        for by, own in groups.items()
    }
    return Figures(_rates(visits, waits, today), by_group, agreement)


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


def _rates(visits: Sequence[Visit], waits: Mapping[int, int], today: date) -> Rates:
    signed = [
        (action, visit.signoff.seen)
        for visit in visits
        if visit.signoff and visit.signed and (action := visit.action)
    ]
    days = [waits[visit.id] for visit in visits if visit.id in waits]
    return Rates(
        visits=len(visits),
        signed=Share(len(signed), len(visits)),
        routine=Share.true_of([action.outcome is Decision.ROUTINE for action, _ in signed]),
        referred=Share.true_of([action.is_referral for action, _ in signed]),
        urgent=Share.true_of([action.outcome is Decision.URGENT for action, _ in signed]),
        retake=Share.true_of([action.outcome is Decision.UNGRADABLE for action, _ in signed]),
        seen_in_time=Share.true_of(
            [
                seen is not None and seen <= action.due
                for action, seen in signed
                if action.is_referral and (seen or action.due < today)
            ]
        ),
        median_wait=statistics.median(days) if days else None,
    )
