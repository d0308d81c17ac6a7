"""Read sign-offs. Each covers the photographs that made up its visit when it was signed."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from posterior_pole.clinic.records.cases import DECISIONS, EYES, Case
from posterior_pole.clinic.store.database import Database, now
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import EyeGrade, VisitGrade, most_pressing
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.recall import Action
from posterior_pole.referral.visit_rule import SIDES

SEEN = "(SELECT seen FROM attendances WHERE signoff_id = s.id ORDER BY id DESC LIMIT 1)"
AWAITS_SECOND_LOOK = "s.disagreements != '' AND s.id NOT IN (SELECT signoff_id FROM second_looks)"
_AMONG = "IN (SELECT value FROM json_each(?))"


class Use(StrEnum):
    """What a sign-off says of one of its photographs."""

    GRADED = "graded"
    """The eye's answer holds for this photograph."""
    SUPERSEDED = "superseded"
    UNCONFIRMED = "unconfirmed"
    """The eye's answer may rest on another photograph, because this one is poor or its eye is not known."""
    NOT_FUNDUS = "not fundus"


class SignedPhotograph(NamedTuple):
    eye: Eye | None
    use: Use


class SignOff(NamedTuple):
    id: int
    at: datetime
    reviewer: str
    masked: bool
    """The model's answer was hidden, and had never been shown."""
    note: str
    grade: VisitGrade
    action: Action
    amended: bool
    """It took the place of an earlier sign-off."""
    per_photograph: bool
    """It was made before visits were signed, and was about one photograph."""
    disagreements: tuple[str, ...]
    """Each is a sentence on a danger that the model saw and the masked reviewer did not."""
    awaits_second_look: bool
    seen: date | None
    """The day on which the referred patient was seen."""
    photographs: Mapping[int, SignedPhotograph]
    """These are listed by their cases' ids."""
    whole: bool
    """None of its photographs has been deleted."""

    @property
    def signature(self) -> str:
        signature = f"{self.reviewer} on {self.at:%Y-%m-%d at %H:%M}"
        return f"{signature}, masked to the model's answer" if self.masked else signature

    def answer_for(self, case_id: int) -> EyeGrade | None:
        """Return what was signed for the eye of one of its photographs, or None if that is no fundus."""
        eye, use = self.photographs[case_id]
        return None if use is Use.NOT_FUNDUS else self.grade.eyes[eye]


def load_signoffs(database: Database, days: Mapping[int, date]) -> dict[int, SignOff]:
    """Return the sign-offs whose ids `days` lists, each with the day from which its due date counts."""
    ids = [json.dumps(sorted(days))]
    eyes: defaultdict[int, dict[Eye | None, EyeGrade]] = defaultdict(dict)
    photographs: defaultdict[int, dict[int, SignedPhotograph]] = defaultdict(dict)
    for row in database.execute(
        f"SELECT * FROM signed_eyes WHERE signoff_id {_AMONG} ORDER BY eye DESC", ids
    ):
        eyes[row[0]][EYES.get(row[1])] = _eye_grade(*row[2:])
    query = f"SELECT signoff_id, case_id, eye, use FROM signed_photographs WHERE signoff_id {_AMONG}"
    for id, case_id, eye, use in database.execute(query, ids):
        photographs[id][case_id] = _signed_photograph(eye, use)
    query = f"SELECT *, {AWAITS_SECOND_LOOK} AS awaits, {SEEN} AS seen FROM signoffs s WHERE id {_AMONG}"
    signoffs = {}
    for row in database.execute(query, ids):
        id, outcome = row["id"], DECISIONS[row["outcome"]]
        not_fundus = frozenset(
            case_id for case_id, (_, use) in photographs[id].items() if use is Use.NOT_FUNDUS
        )
        signoffs[id] = SignOff(
            id,
            datetime.fromisoformat(row["at"]),
            row["reviewer"],
            bool(row["masked"]),
            row["note"],
            VisitGrade(outcome, eyes[id], not_fundus),
            Action(outcome, days[id] + timedelta(row["days"]), row["interval"]),
            bool(row["amended"]),
            bool(row["per_photograph"]),
            tuple(row["disagreements"].splitlines()),
            bool(row["awaits"]),
            date.fromisoformat(row["seen"]) if row["seen"] else None,
            photographs[id],
            len(photographs[id]) == row["photographs"],
        )
    return signoffs


def histories_of(database: Database, cases: Collection[Case]) -> dict[int, list[SignOff]]:
    """Return each case's sign-offs by the case's id, oldest first. The last is in force."""
    days = {case.id: case.taken for case in cases}
    pairs = database.execute(
        "SELECT case_id, signoff_id FROM signed_photographs JOIN signoffs s ON s.id = signoff_id"
        f" WHERE case_id {_AMONG} AND reader = 1 ORDER BY signoff_id",
        [json.dumps(list(days))],
    ).fetchall()
    signoffs = load_signoffs(database, {signoff_id: days[case_id] for case_id, signoff_id in pairs})
    histories: dict[int, list[SignOff]] = {case_id: [] for case_id in days}
    for case_id, signoff_id in pairs:
        histories[case_id].append(signoffs[signoff_id])
    return histories


def history_of(database: Database, cases: Collection[Case]) -> list[SignOff]:
    """Return every sign-off of any of these cases, oldest first."""
    by_id = {signoff.id: signoff for own in histories_of(database, cases).values() for signoff in own}
    return [by_id[id] for id in sorted(by_id)]


def covers_exactly(signoff: SignOff, cases: Sequence[Case]) -> bool:
    """Return whether these are all the photographs that were signed, each still under the same eye."""
    signed = signoff.photographs
    return (
        signoff.whole
        and len(signed) == len(cases)
        and all(case.id in signed and signed[case.id].eye is case.eye for case in cases)
    )


def combined(signed: Sequence[tuple[Case, SignOff]]) -> SignOff:
    """Return what these photographs' sign-offs say of the visit that they now form.

    Each answer follows its photograph, each eye takes its worst answer, and the visit its worst outcome.
    An answer that clears an eye lapses once any of that eye's photographs has left, since it may rest on it.
    """
    cases, latest = [case for case, _ in signed], max((one for _, one in signed), key=lambda one: one.id)
    if all(one is latest for _, one in signed) and covers_exactly(latest, cases):
        return latest
    parts = sorted({one.id: one for _, one in signed}.values(), key=lambda one: one.id)
    of_eyes = [one for one in parts if one.grade.eyes] or parts  # A picture of no fundus decides nothing.
    outcome = most_pressing(one.grade.outcome for one in of_eyes)
    deciding = min((one for one in of_eyes if one.grade.outcome is outcome), key=lambda one: one.action.due)
    answers = [(case, _answer_that_stands(case, one, cases)) for case, one in signed]
    by_side = {side: [answer for case, answer in answers if answer and case.eye is side] for side in SIDES}
    not_fundus = frozenset(case.id for case, one in signed if case.id in one.grade.not_fundus)
    eyes = {side: EyeGrade.worst_of(own) for side, own in by_side.items() if own}
    referrals = [one for one in parts if one.action.is_referral]
    return latest._replace(
        reviewer=", ".join(_distinct(one.reviewer for one in parts)),
        masked=all(one.masked for one in parts),
        note=" ".join(_distinct(one.note for one in parts)),
        grade=VisitGrade(outcome, eyes, not_fundus),
        action=deciding.action._replace(due=min(one.action.due for one in referrals or [deciding])),
        amended=any(one.amended for one in parts),
        per_photograph=all(one.per_photograph for one in parts),
        disagreements=tuple(_distinct(line for one in parts for line in one.disagreements)),
        awaits_second_look=any(one.awaits_second_look for one in parts),
        seen=deciding.seen if all(one.seen for one in referrals) else None,
        photographs={case.id: one.photographs[case.id] for case, one in signed},
    )


def _answer_that_stands(case: Case, signoff: SignOff, cases: Sequence[Case]) -> EyeGrade | None:
    answer = signoff.answer_for(case.id)
    if answer is None or answer.calls_for is not Decision.ROUTINE:
        return answer
    side = signoff.photographs[case.id].eye
    together = {
        id for id, (eye, use) in signoff.photographs.items() if eye is side and use is not Use.NOT_FUNDUS
    }
    still_together = together <= {other.id for other in cases if other.eye is case.eye}
    return answer if signoff.whole and still_together else None


def withdraw_attendance(database: Database, case_id: int, reviewer: str) -> None:
    """Chase a photograph's referral again when it goes to another patient, who may never have been seen."""
    database.execute(
        "INSERT INTO attendances (signoff_id, at, reviewer) SELECT s.id, ?, ? FROM cases c"
        f" JOIN signoffs s ON s.id = c.signoff_id WHERE c.id = ? AND {SEEN} IS NOT NULL",
        [now(), reviewer, case_id],
    )


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


@cache
def _signed_photograph(eye: str, use: str) -> SignedPhotograph:
    return SignedPhotograph(EYES.get(eye), Use(use))


@cache
def _eye_grade(
    grade: int | None, maculopathy: int | None, cataract: int | None, centre: int, laser: int, other: str
) -> EyeGrade:
    assessed = [None if present is None else bool(present) for present in (maculopathy, cataract)]
    return EyeGrade(grade, assessed[0], assessed[1], bool(centre), bool(laser), frozenset(other.split()))
