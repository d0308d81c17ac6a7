"""Follow each camera's decisions over time, and notice when one needs attention.

Masked cases are left out of every share, since a small count could give their answers away.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from posterior_pole.cameras.profile import Profile
from posterior_pole.clinic.cameras.registry import CASES_OF_CAMERA, Camera
from posterior_pole.clinic.records.cases import Case, select_cases
from posterior_pole.clinic.store.database import Store
from posterior_pole.referral.decision import Decision

RECENT, EARLIER = 60, 300
"""A shift is a difference between the `RECENT` newest photographs and up to `EARLIER` before them."""
SMALLEST_SHIFT, SHIFT_DEVIATIONS = 0.15, 3
EYES_PER_PATIENT = 2
"""A patient's eyes are alike, so the test for a shift counts them as one."""
SPECKS_PER_PHOTOGRAPH = 3
DARK_SPECK = 0.02
"""A speck of this contrast dims the light by about a tenth, and looks like a microaneurysm."""
LONGEST_DAILY, LONGEST_WEEKLY = timedelta(days=21), timedelta(days=182)
MOST_COMPARED = 4000
"""A camera's agreement rests on about this many of its latest signed photographs, and so follows a change."""
NO_EYE = (Decision.ERROR, Decision.NOT_FUNDUS)
_IN_OPEN_VISIT = "(c.patient_id, c.taken) IN (SELECT patient_id, taken FROM cases WHERE signoff_id IS NULL)"
_SIGNED_DECISIONS = f"""
    SELECT taken, decision, count(*) FROM cases c JOIN readings r ON r.id = c.reading_id
    WHERE c.id IN ({CASES_OF_CAMERA}) AND c.id NOT IN (SELECT id FROM cases c WHERE {_IN_OPEN_VISIT})
    GROUP BY taken, decision
"""


class Group(StrEnum):
    CLEARED = "Cleared"
    REFERRED = "Referred"
    UNGRADABLE = "Ungradable"

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return {
            Group.CLEARED: (Decision.ROUTINE,),
            Group.REFERRED: (Decision.REFER, Decision.URGENT),
            Group.UNGRADABLE: (Decision.UNGRADABLE,),
        }[self]


@dataclass(frozen=True)
class Shares:
    """This counts the model's decisions on some photographs. Those that need grading are in no group."""

    photographs: int
    counts: dict[Group, int]

    @classmethod
    def of(cls, cases: Sequence[Case]) -> Shares:
        return cls.of_tally(Counter(str(case.model_says) for case in cases))

    @classmethod
    def of_tally(cls, decisions: Counter[str]) -> Shares:
        counts = {group: sum(decisions[decision] for decision in group.decisions) for group in Group}
        return cls(decisions.total(), counts)

    def __getitem__(self, group: Group) -> float:
        return self.counts[group] / self.photographs


@dataclass(frozen=True)
class History:
    period: str
    """This is "day", "week" or "month"."""
    shares: dict[date, Shares]
    """Each period's shares are listed under its first day."""
    overall: Shares


@dataclass(frozen=True)
class Shift:
    group: Group
    before: float
    after: float


@dataclass(frozen=True)
class Notices:
    is_new: bool
    needs_cleaning: bool
    shifts: tuple[Shift, ...]

    def __bool__(self) -> bool:
        return self.is_new or self.needs_cleaning or bool(self.shifts)


def history(store: Store, camera: Camera) -> History:
    with store.reading() as database:
        # Only a visit with an unsigned case can be masked, so the database can count the others itself.
        still_open = select_cases(database, f"c.id IN ({CASES_OF_CAMERA}) AND {_IN_OPEN_VISIT}", [camera.id])
        counts = [
            (date.fromisoformat(taken), decision, count)
            for taken, decision, count in database.execute(_SIGNED_DECISIONS, [camera.id])
            if decision not in NO_EYE
        ]
    counts += [(case.taken, case.model_says, 1) for case in _with_decision(still_open)]
    span = camera.last - camera.first
    period = "day" if span <= LONGEST_DAILY else "week" if span <= LONGEST_WEEKLY else "month"
    by_period: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for taken, decision, count in counts:
        days_in = {"day": 0, "week": taken.weekday(), "month": taken.day - 1}[period]
        by_period[taken - timedelta(days=days_in)][decision] += count
    shares = {day: Shares.of_tally(by_period[day]) for day in sorted(by_period)}
    return History(period, shares, Shares.of_tally(sum(by_period.values(), Counter())))


def compared_since(store: Store, camera: Camera) -> date | None:
    """Return the day from which a busy camera's agreement is counted, or None if all of its days count."""
    query = f"""SELECT taken FROM cases WHERE signoff_id IS NOT NULL AND id IN ({CASES_OF_CAMERA})
        ORDER BY taken DESC LIMIT 1 OFFSET ?"""
    with store.reading() as database:
        row = database.execute(query, [camera.id, MOST_COMPARED]).fetchone()
    return date.fromisoformat(row["taken"]) if row else None


def notices(store: Store, camera: Camera) -> Notices:
    is_new = not (camera.confirmed or camera.is_stray)
    return Notices(
        is_new, camera.profile is not None and needs_cleaning(camera.profile), shifts(store, camera)
    )


def needs_cleaning(profile: Profile) -> bool:
    """Return whether a photograph shows several specks on average, or any speck could pass for a lesion."""
    many = sum(speck.share for speck in profile.present) >= SPECKS_PER_PHOTOGRAPH
    return many or any(max(speck.contrasts) >= DARK_SPECK for speck in profile.present)


def shifts(store: Store, camera: Camera) -> tuple[Shift, ...]:
    """Compare a camera's newest decisions with its earlier ones by the same model and thresholds."""
    newest = f"""
        SELECT k.id, e.model FROM cases k JOIN readings e ON e.id = k.reading_id
        WHERE k.id IN ({CASES_OF_CAMERA}) ORDER BY k.taken DESC, k.id DESC LIMIT {RECENT + EARLIER}
    """
    with store.reading() as database:
        models = dict(database.execute(newest, [camera.id]).fetchall())
        cases = _with_decision(select_cases(database, f"c.id IN (SELECT id FROM ({newest}))", [camera.id]))
    cases.sort(key=lambda case: (case.taken, case.id))
    cases = [case for case in cases if models[case.id] == models[cases[-1].id]]
    if len(cases) < 2 * RECENT:
        return ()
    before, after = Shares.of(cases[:-RECENT]), Shares.of(cases[-RECENT:])
    return tuple(
        Shift(group, before[group], after[group]) for group in Group if has_shifted(before, after, group)
    )


def has_shifted(before: Shares, after: Shares, group: Group) -> bool:
    """Apply the z-test for two proportions, and ask too that the difference is large enough to matter."""
    pooled = (before.counts[group] + after.counts[group]) / (before.photographs + after.photographs)
    variance = EYES_PER_PATIENT * pooled * (1 - pooled) * (1 / before.photographs + 1 / after.photographs)
    return abs(after[group] - before[group]) >= max(SMALLEST_SHIFT, SHIFT_DEVIATIONS * math.sqrt(variance))


def _with_decision(cases: list[Case]) -> list[Case]:
    return [case for case in cases if isinstance(case.model_says, Decision) and case.model_says not in NO_EYE]


def revision(store: Store) -> tuple[object, ...]:
    """Return a value that is quick to read, and changes when a camera's notices may have."""
    with store.reading() as database:
        row = database.execute(
            "SELECT (SELECT max(id) FROM readings), (SELECT max(id) FROM observations),"
            " (SELECT total(confirmed) FROM cameras),"
            " (SELECT group_concat(camera_id || ifnull(profile, '')) FROM picture_formats),"
            " (SELECT group_concat(id) FROM thresholds WHERE undone IS NULL),"
            " (SELECT group_concat(id) FROM activations WHERE undone IS NULL)"
        ).fetchone()
    return (str(store.folder), *row)
