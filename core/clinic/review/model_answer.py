"""Give the model's answer for a whole visit, with its reasons and what it believes of each eye."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from sqlite3 import Row

from posterior_pole.clinic.grading.proposal import propose
from posterior_pole.clinic.grading.serialisation import VERDICT_JSON, inputs_from_json, policy_from_json
from posterior_pole.clinic.records.visits import Visit, retaken_eyes
from posterior_pole.clinic.store.database import Database
from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import EyeGrade, eye_label, has_both_eyes
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.visit_rule import EyeRuling

_READINGS = """SELECT c.id, r.verdict, r.policy, p.evidence FROM cases c
    JOIN readings r ON r.id = c.reading_id LEFT JOIN posteriors p ON p.id = r.posterior_id
    WHERE c.id IN (SELECT value FROM json_each(?))"""


@dataclass(frozen=True)
class EyeAnswer:
    ruling: EyeRuling
    readings: list[Row] = field(repr=False)
    """These are of the eye's photographs that count, the deciding one first."""

    @property
    def decision(self) -> Decision:
        return self.ruling.decision

    @property
    def priority(self) -> bool:
        return self.ruling.priority

    @property
    def grade(self) -> int | None:
        return self.ruling.grade

    @property
    def deciding(self) -> int:
        """Return the id of the case whose posteriors and reasons stand for the eye."""
        return int(self.readings[0]["id"])

    @cached_property
    def verdict(self) -> Verdict:
        deciding = self.readings[0]
        if _is_not_a_number(deciding):
            return policy_from_json(deciding["policy"]).decide(inputs_from_json(deciding["evidence"]))
        return VERDICT_JSON.validate_json(deciding["verdict"])

    @property
    def rank(self) -> tuple[bool, int, float]:
        return not self.priority, list(Decision).index(self.decision), -self.verdict.risk_score

    @cached_property
    def proposal(self) -> EyeGrade | None:
        """Return what the model believes, or None if it leaves the eye to the reviewer."""
        judged = [row for row in self.readings if row["evidence"]]
        fields = [(policy_from_json(row["policy"]), inputs_from_json(row["evidence"])) for row in judged]
        return propose(self.ruling, fields)


@dataclass(frozen=True)
class VisitAnswer:
    eyes: Mapping[Eye | None, EyeAnswer]
    not_fundus: frozenset[int]
    caveat: str
    """This says why the photographs cannot clear the patient, if they cannot."""
    retake_failed: bool = False
    """An eye is ungradable again, after a visit that asked for its retake."""

    @property
    def outcome(self) -> Decision | None:
        """Return what the model would do, or None if it leaves that to the reviewer."""
        decisions = [eye.decision for eye in self._of_fundus.values()]
        if Decision.URGENT in decisions:
            return Decision.URGENT
        if any(eye.priority for eye in self.eyes.values()):
            return None
        if Decision.REFER in decisions or self.retake_failed:
            return Decision.REFER
        if any(eye.proposal is None for eye in self._of_fundus.values()):
            return None
        incomplete = self.caveat or not has_both_eyes(self._of_fundus)
        return Decision.UNGRADABLE if incomplete or Decision.UNGRADABLE in decisions else Decision.ROUTINE

    @property
    def ranked(self) -> list[tuple[Eye | None, EyeAnswer]]:
        """Return the eyes with their sides, the most pressing first."""
        return sorted(self.eyes.items(), key=lambda pair: pair[1].rank)

    @property
    def reason(self) -> str:
        """Return one line on the most pressing eye, or else on why the visit clears nobody."""
        side, eye = self.ranked[0]
        if eye.decision is Decision.ROUTINE:
            return self.caveat.capitalize() or eye.verdict.headline
        reason = f"{eye_label(side)}: {eye.verdict.reasons[0]}" if side else eye.verdict.headline
        return f"{reason}; the retake has failed" if self.retake_failed else reason

    @property
    def _of_fundus(self) -> dict[Eye | None, EyeAnswer]:
        return {
            side: eye
            for side, eye in self.eyes.items()
            if not all(row["id"] in self.not_fundus for row in eye.readings)
        }


def model_answer(database: Database, visit: Visit) -> VisitAnswer | None:
    """Return None while the visit is masked or being graded."""
    if visit.ruling is None or visit.masked or visit.being_graded:
        return None
    rows = {row["id"]: row for row in database.execute(_READINGS, [json.dumps([c.id for c in visit.cases])])}
    eyes = {
        side: EyeAnswer(
            ruling, [rows[case.id] for case in visit.of_eye(side) if case.id not in visit.superseded]
        )
        for side, ruling in visit.ruling.eyes.items()
    }
    not_fundus = (case.id for case in visit.cases if case.model_says is Decision.NOT_FUNDUS)
    ungradable = {side for side, eye in eyes.items() if eye.decision is Decision.UNGRADABLE}
    return VisitAnswer(
        eyes,
        frozenset(id for id in not_fundus if not _is_not_a_number(rows[id])),
        visit.ruling.caveat,
        retake_failed=bool(ungradable and ungradable & retaken_eyes(database, visit)),
    )


def _is_not_a_number(reading: Row) -> bool:
    """The first release called such a photograph "not a fundus", although the model had given no answer."""
    return "NaN" in (reading["evidence"] or "")
