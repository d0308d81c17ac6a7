"""Count what became of a period's visits, in all or by month, camera or reviewer.

Only signed outcomes are counted, so nothing here tells of a masked answer.
"""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from posterior_pole.clinic.records.visits import Visit, in_period, select_visits, upload_days
from posterior_pole.clinic.review.agreement import Share
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.referral.decision import Decision

UNKNOWN_CAMERA = "Camera not known"
_CAMERAS = """SELECT case_id, name FROM observations
    JOIN picture_formats f ON f.id = format_id JOIN cameras ON cameras.id = f.camera_id"""
_FIRST_SIGNED = """SELECT case_id, substr(min(at), 1, 10) FROM signed_photographs
    JOIN signoffs s ON s.id = signoff_id WHERE reader = 1 GROUP BY case_id"""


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


def rates(store: Store, since: date | None = None, until: date | None = None) -> Rates:
    with store.reading() as database:
        visits = select_visits(database, *in_period(since, until))
        return _rates(visits, _waits(database, visits), store.today())


def rates_by(store: Store, by: By, since: date | None = None, until: date | None = None) -> dict[str, Rates]:
    """Return the rates of each group, in the order of their names. An unsigned visit has no reviewer."""
    groups: defaultdict[str, list[Visit]] = defaultdict(list)
    with store.reading() as database:
        visits = select_visits(database, *in_period(since, until))
        cameras = dict(database.execute(_CAMERAS).fetchall()) if by == By.CAMERA else {}
        waits = _waits(database, visits)
    for visit in visits:
        if by == By.MONTH:
            groups[f"{visit.taken:%Y-%m}"].append(visit)
        elif by == By.CAMERA:
            known = (cameras[case.id] for case in visit.cases if case.id in cameras)
            groups[next(known, UNKNOWN_CAMERA)].append(visit)
        elif visit.signoff and visit.signed:
            groups[visit.signoff.reviewer].append(visit)
    return {name: _rates(groups[name], waits, store.today()) for name in sorted(groups)}


def _waits(database: Database, visits: Sequence[Visit]) -> dict[int, int]:
    uploaded = upload_days(database, [visit.id for visit in visits if visit.signed])
    return {
        case_id: max(0, (date.fromisoformat(signed) - uploaded[case_id]).days)
        for case_id, signed in database.execute(_FIRST_SIGNED)
        if case_id in uploaded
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
