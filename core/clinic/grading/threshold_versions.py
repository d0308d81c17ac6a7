"""Thresholds that a clinic has applied. Each set is a numbered version, for one model and method."""

import json
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from posterior_pole.clinic.grading.active_model import active_in, follow_release, model_path
from posterior_pole.clinic.grading.preview import Preview, Snapshot
from posterior_pole.clinic.grading.proposal import likeliest_grade
from posterior_pole.clinic.grading.queue import add_decision
from posterior_pole.clinic.grading.serialisation import inputs_from_json, policy_from_json, policy_to_json
from posterior_pole.clinic.grading.stored_models import store_model
from posterior_pole.clinic.records.reviewers import LONGEST_NAME, require_reviewer
from posterior_pole.clinic.store.database import Database, Store, now
from posterior_pole.errors import EntryError
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy

_OPEN_RESULTS = """
    SELECT c.id, p.id AS posterior, p.evidence, p.mean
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
    """This says who undid the version and when, if anyone has."""

    @property
    def called(self) -> str:
        """Return the name that results record for these thresholds."""
        return f"thresholds-{self.number} ({self.name})"


def versions_in(database: Database, grader: FeatureGrader) -> list[ThresholdVersion]:
    return [
        ThresholdVersion(
            row["id"],
            row["name"],
            datetime.fromisoformat(row["at"]),
            row["reviewer"],
            policy_from_json(row["policy"]),
            row["undone"],
        )
        for row in database.execute("SELECT * FROM thresholds WHERE model = ? ORDER BY id DESC", [grader.key])
    ]


def versions(store: Store, grader: FeatureGrader) -> list[ThresholdVersion]:
    """Return the versions that were applied to this model and method, the latest first."""
    with store.reading() as database:
        return versions_in(database, grader)


def not_undone(history: list[ThresholdVersion]) -> list[ThresholdVersion]:
    """Return the version in force, then those that undoing would return to."""
    return [version for version in history if not version.undone]


def in_force(history: list[ThresholdVersion], grader: FeatureGrader) -> tuple[str, Policy]:
    """Return the name that results record as their maker, and the thresholds in force."""
    if remaining := not_undone(history):
        return f"{grader.key}+{remaining[0].called}", remaining[0].policy
    return grader.key, grader.model.card.methods[grader.method].policy


def as_applied[AnyGrader: FeatureGrader](store: Store, grader: AnyGrader) -> AnyGrader:
    """Return the grader with the thresholds that are in force for it."""
    remaining = not_undone(versions(store, grader))
    return grader.using(grader.method, remaining[0].policy, remaining[0].called) if remaining else grader


def preview_thresholds(store: Store, grader: FeatureGrader, policy: Policy) -> Preview:
    """Work out what applying the policy to the active model, `grader`, would do to the open cases."""
    follow_release(store)
    with store.reading() as database:
        _require_active(store, database, grader)
        snapshot, (_, before) = Snapshot.take(database), in_force(versions_in(database, grader), grader)
        rows = [
            row for row in database.execute(_OPEN_RESULTS, [grader.key]) if row["id"] in snapshot.decisions
        ]
        settled = {row["id"] for row in database.execute("SELECT id FROM cases WHERE NOT stale")}
    # A case that another camera's model has graded keeps its decision.
    decisions = {case_id: decision for case_id, decision in snapshot.decisions.items() if case_id in settled}
    first = set(snapshot.listed_first)
    if rows:
        ids, inputs = np.array([row["id"] for row in rows]), _inputs_of_all([row["evidence"] for row in rows])
        decisions.update(zip(ids.tolist(), map(Decision, policy.decide_all(inputs).tolist()), strict=True))
        first.difference_update(ids.tolist())
        first.update(ids[policy.triggers(inputs).severe].tolist())
    return Preview(snapshot, before, policy, decisions, frozenset(first))


def preview_undo(store: Store, grader: FeatureGrader, number: int) -> Preview:
    """Work out what undoing the version in force, which has this number, would do to the open cases."""
    remaining = not_undone(versions(store, grader))
    if not remaining or remaining[0].number != number:
        raise EntryError(f"Version {number} is no longer the one in force, so it cannot be undone.")
    return preview_thresholds(store, grader, in_force(remaining[1:], grader)[1])


def apply_thresholds(store: Store, grader: FeatureGrader, preview: Preview, name: str, reviewer: str) -> None:
    """Put the previewed thresholds in force. Open cases are decided again, and signed ones stay."""
    name, reviewer, policy = " ".join(name.split()), require_reviewer(reviewer), preview.after
    if not 0 < len(name) <= LONGEST_NAME:
        raise EntryError(f"Give these thresholds a name of at most {LONGEST_NAME} characters.")
    for condition in Condition:
        if policy.thresholds_for(condition) != policy.capped().thresholds_for(condition):
            raise EntryError(
                f"These would clear an eye that more likely than not has {condition.lower()}. Set its review "
                "threshold to 50% or less."
            )
    store_model(store, grader.model)  # The clinic stays on this copy when a release changes the model.
    with store.writing() as database:
        preview.snapshot.require_current(database)
        database.execute(
            "INSERT INTO thresholds (model, name, at, reviewer, policy) VALUES (?, ?, ?, ?, ?)",
            [grader.key, name, now(), reviewer, policy_to_json(policy)],
        )
        _decide_again(database, grader)


def undo_thresholds(store: Store, grader: FeatureGrader, preview: Preview, reviewer: str) -> None:
    """Undo the version in force, as `preview_undo` showed it. The version stays on record."""
    reviewer = require_reviewer(reviewer)
    with store.writing() as database:
        preview.snapshot.require_current(database)
        current = not_undone(versions_in(database, grader))[0]
        database.execute(
            "UPDATE thresholds SET undone = ? WHERE id = ?", [f"{reviewer}, {now()}", current.number]
        )
        _decide_again(database, grader)


def _require_active(store: Store, database: Database, grader: FeatureGrader) -> None:
    folder = SHIPPED / model_path(store, active_in(database))  # A whole path takes the place of `SHIPPED`.
    if grader.model.folder is None or grader.model.folder.resolve() != folder.resolve():
        raise EntryError("Another model has been activated since this page was drawn. Reload the page.")


def _inputs_of_all(stored_inputs: list[str]) -> DecisionInputs:
    """Join many cases' inputs. A flag that is newer than a case's result counts as not raised."""
    each = [json.loads(text) for text in stored_inputs]
    columns = {name: np.array([inputs.get(name, False) for inputs in each]) for name in set().union(*each)}
    return DecisionInputs.from_flat(columns)


def _decide_again(database: Database, grader: FeatureGrader) -> None:
    name, policy = in_force(versions_in(database, grader), grader)
    for row in database.execute(_OPEN_RESULTS, [grader.key]).fetchall():
        inputs = inputs_from_json(row["evidence"])
        verdict = policy.decide(inputs)
        grade = likeliest_grade(verdict, json.loads(row["mean"]))
        add_decision(database, row["id"], name, verdict, grade, row["posterior"], policy)
