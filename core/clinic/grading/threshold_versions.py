"""Thresholds that a clinic has applied. Each is a numbered version, for one model and method."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TypeVar

import numpy as np

from posterior_pole.clinic.grading.proposal import suggested_grade
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.records.reviewers import LONGEST_NAME, require_reviewer
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.errors import EntryError
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import NEVER_CLEARED, Policy

_OPEN = """
    SELECT c.id, r.decision, p.id AS posterior, p.evidence, p.mean
    FROM cases c JOIN readings r ON r.id = c.reading_id JOIN posteriors p ON p.id = r.posterior_id
    WHERE c.signoff_id IS NULL AND NOT c.stale AND p.model = ?
"""


@dataclass(frozen=True)
class ThresholdVersion:
    number: int
    name: str
    at: datetime
    reviewer: str
    policy: Policy
    undone: str | None
    """By whom, and when."""

    @property
    def called(self) -> str:
        return f"thresholds-{self.number} ({self.name})"


@dataclass(frozen=True)
class Changes:
    open: int
    moves: Counter[tuple[Decision, Decision]]

    @property
    def changed(self) -> int:
        return self.moves.total()

    @property
    def newly_cleared(self) -> int:
        return sum(count for (_, after), count in self.moves.items() if after is Decision.ROUTINE)


def versions_in(database: Database, grader: FeatureGrader) -> list[ThresholdVersion]:
    return [
        ThresholdVersion(
            row["id"],
            row["name"],
            datetime.fromisoformat(row["at"]),
            row["reviewer"],
            Policy(**json.loads(row["policy"])),
            row["undone"],
        )
        for row in database.execute("SELECT * FROM thresholds WHERE model = ? ORDER BY id DESC", [grader.key])
    ]


def versions(store: Store, grader: FeatureGrader) -> list[ThresholdVersion]:
    """The latest first."""
    with store.reading() as database:
        return versions_in(database, grader)


def not_undone(history: list[ThresholdVersion]) -> list[ThresholdVersion]:
    """The one in force first, then those that undoing would return to."""
    return [version for version in history if not version.undone]


def in_force(history: list[ThresholdVersion], grader: FeatureGrader) -> tuple[str, Policy]:
    """What results are recorded as made by, and the policy."""
    for version in not_undone(history):
        return f"{grader.key}+{version.called}", version.policy
    return grader.key, grader.model.card.methods[grader.method].policy


_Grader = TypeVar("_Grader", bound=FeatureGrader)


def as_applied(store: Store, grader: _Grader) -> _Grader:
    """With the thresholds in force for it."""
    for version in not_undone(versions(store, grader)):
        return grader.using(grader.method, version.policy, version.called)
    return grader


def changes(store: Store, grader: FeatureGrader, policy: Policy) -> Changes:
    """What the policy would do to the open cases."""
    with store.reading() as database:
        rows = database.execute(_OPEN, [grader.key]).fetchall()
    if not rows:
        return Changes(0, Counter())
    each = [json.loads(row["evidence"]) for row in rows]
    after = policy.decide_all(
        DecisionInputs(**{name: np.array([one[name] for one in each]) for name in each[0]})
    )
    pairs = zip((row["decision"] for row in rows), after.tolist(), strict=True)
    return Changes(len(rows), Counter((Decision(old), Decision(new)) for old, new in pairs if old != new))


def apply_thresholds(store: Store, grader: FeatureGrader, policy: Policy, name: str, reviewer: str) -> None:
    """Open cases are decided again, and signed ones are left as they are."""
    name, reviewer = " ".join(name.split()), require_reviewer(reviewer)
    if not 0 < len(name) <= LONGEST_NAME:
        raise EntryError(f"Give these thresholds a name of at most {LONGEST_NAME} characters.")
    for condition in Condition:
        if min(getattr(policy, threshold) for threshold in condition.thresholds) > NEVER_CLEARED:
            raise EntryError(
                f"These would clear an eye that more likely than not has {condition.lower()}. Set its first "
                "handle to 50% or less."
            )
    with store.writing() as database:
        database.execute(
            "INSERT INTO thresholds (model, name, at, reviewer, policy) VALUES (?, ?, ?, ?, ?)",
            [grader.key, name, now(), reviewer, json.dumps(asdict(policy))],
        )
        _decide_again(database, grader)


def undo_thresholds(store: Store, grader: FeatureGrader, number: int, reviewer: str) -> None:
    """The version stays on record."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        if [version.number for version in not_undone(versions_in(database, grader))[:1]] != [number]:
            raise EntryError(f"Version {number} is no longer the one in force, so nothing was undone.")
        database.execute("UPDATE thresholds SET undone = ? WHERE id = ?", [f"{reviewer}, {now()}", number])
        _decide_again(database, grader)


def _decide_again(database: Database, grader: FeatureGrader) -> None:
    name, policy = in_force(versions_in(database, grader), grader)
    for row in database.execute(_OPEN, [grader.key]).fetchall():
        inputs = DecisionInputs(**json.loads(row["evidence"]))
        verdict = policy.decide(inputs)
        grade = suggested_grade(verdict, np.array(json.loads(row["mean"])), inputs, policy)
        add_decision(database, row["id"], name, verdict, grade, row["posterior"], policy)
