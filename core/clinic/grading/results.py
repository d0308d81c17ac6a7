"""Store what a model said of a case, with the model and thresholds that made it, and read it back."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import safetensors.numpy

from posterior_pole.clinic.cameras.dust import queue_outdated
from posterior_pole.clinic.grading.active_model import MODELS, active_in
from posterior_pole.clinic.grading.features import (
    dust_columns,
    dust_from,
    embed_as_graded,
    load_embedding,
    save_embedding,
)
from posterior_pole.clinic.grading.observing import frame_as_graded
from posterior_pole.clinic.grading.proposal import likeliest_grade
from posterior_pole.clinic.grading.queue import add_decision, is_waiting
from posterior_pole.clinic.grading.serialisation import (
    VERDICT_JSON,
    inputs_from_json,
    inputs_to_json,
    policy_from_json,
)
from posterior_pole.clinic.grading.stored_models import store_model
from posterior_pole.clinic.grading.threshold_versions import in_force, versions_in
from posterior_pole.clinic.intake.repeats import merge_duplicate
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import ModelError, UnreadableFileError
from posterior_pole.imaging.framing import Dust
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.table import as_row
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.models.shipped import shipped_models
from posterior_pole.options import DEFAULT_MODEL, Method
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A result from the store. Its numbers are read as they were written, and never worked out again."""

    result: Result
    method: Method
    policy: Policy
    model_folder: Path

    def feature_grader(self, method: Method | None = None) -> FeatureGrader:
        """Return the model that made this result, for its maps or for another of its methods."""
        policy = self.policy if method in (None, self.method) else None
        own_task = _model(self.model_folder).card.own_tasks[0]
        posterior = self.result.retinopathy if own_task == GRADE else self.result.findings[own_task]
        draws = len(posterior.draws) if len(posterior.draws) > 1 else None
        return _feature_grader(self.model_folder, method or self.method, draws, policy)

    @property
    def methods(self) -> list[Method]:
        """Return the model's methods, or only this result's if the stored model is damaged."""
        with suppress(ModelError):
            return list(_model(self.model_folder).card.methods)
        return [self.method]

    def by(self, method: Method) -> Result:
        return self.result if method is self.method else self.feature_grader(method).regrade(self.result)


_model = lru_cache(maxsize=3)(Model.load)


@lru_cache(maxsize=6)
def _feature_grader(folder: Path, method: Method, draws: int | None, policy: Policy | None) -> FeatureGrader:
    return FeatureGrader(_model(folder), method=method, draws=draws, policy=policy)


def save_result(
    store: Store, case_id: int, outcome: Result | Failure, grader: FeatureGrader, chosen: str | None = None
) -> None:
    """Store an outcome, unless the case no longer waits or the `chosen` model is no longer active."""
    model_folder = store_model(store, grader.model)
    with store.writing() as database:
        if not is_waiting(database, case_id) or chosen not in (None, active_in(database)):
            return
        if isinstance(outcome, Failure):
            add_decision(database, case_id, outcome.model, outcome.verdict)
            return
        embedding = outcome.embedding
        # Two blank frames are alike without being one photograph.
        fingerprint = None if embedding.flaws.blank else embedding.fingerprint
        earlier = database.execute(
            "SELECT id FROM cases WHERE fingerprint = ? AND id != ?", [fingerprint, case_id]
        ).fetchone()
        if earlier:
            merge_duplicate(database, case_id, earlier["id"])
        else:
            database.execute("UPDATE cases SET fingerprint = ? WHERE id = ?", [fingerprint, case_id])
            save_embedding(database, case_id, embedding)
            add_result(database, case_id, outcome, grader, model_folder)
            queue_outdated(database, [case_id])  # The profile may have changed while it was being graded.
    if earlier:
        store.purge_deleted()


def add_result(
    database: Database, case_id: int, result: Result, grader: FeatureGrader, model_folder: str
) -> None:
    """Record a result under the thresholds in force at this moment, unless the grader has its own."""
    has_own_thresholds = grader.name != grader.key
    name, policy = (
        (grader.name, grader.policy)
        if has_own_thresholds
        else in_force(versions_in(database, grader), grader)
    )
    verdict, mean = policy.decide(result.inputs), result.retinopathy.mean
    draws = {GRADE: result.retinopathy.draws}
    draws |= {finding: probability.draws.copy() for finding, probability in result.findings.items()}
    numbers = {column: value for column, value in as_row(result).items() if isinstance(value, float)}
    added = database.execute(
        "INSERT INTO posteriors (case_id, model, model_folder, method, evidence, mean, summary, draws,"
        " dust_profile, dust_specks, precision) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(case_id, grader.key, model_folder, grader.method, inputs_to_json(result.inputs)),
            *(json.dumps(mean.tolist()), json.dumps(numbers), safetensors.numpy.save(draws)),
            *(*dust_columns(result.embedding), result.precision),
        ],
    )
    grade = likeliest_grade(verdict, mean.tolist())
    add_decision(database, case_id, name, verdict, grade, added.lastrowid, policy)


def load_result(store: Store, case: Case) -> StoredResult | Failure | None:
    """Return the case's current result, or None while the case is masked or waits to be graded."""
    if not isinstance(case.model_says, Decision):
        return None
    with store.reading() as database:
        row = database.execute(
            "SELECT r.model, verdict, policy, model_folder, method, evidence, draws, p.dust_profile,"
            " p.dust_specks, p.precision FROM cases c JOIN readings r ON r.id = c.reading_id"
            " LEFT JOIN posteriors p ON p.id = r.posterior_id WHERE c.id = ?",
            [case.id],
        ).fetchone()
        embedding = load_embedding(database, case.id)
    if row is None:
        return None
    verdict = VERDICT_JSON.validate_json(row["verdict"])
    if row["evidence"] and embedding:
        inputs, policy = inputs_from_json(row["evidence"]), policy_from_json(row["policy"])
        if not inputs.invalid:
            folder, draws = store.folder / MODELS / row["model_folder"], safetensors.numpy.load(row["draws"])
            findings = {name: Probability(draws[name]) for name in FINDINGS if name in draws}
            result = Result(
                case.name, row["model"], verdict, Posterior(draws[GRADE]), findings, inputs, embedding
            )
            stored = StoredResult(result, Method(row["method"]), policy, folder)
            return _ready_for_maps(store, case, stored, dust_from(row), row["precision"])
        verdict = policy.decide(inputs)
    return Failure(case.name, row["model"], verdict, f"{case.name}: {verdict.reasons[0]}")


def _ready_for_maps(
    store: Store, case: Case, stored: StoredResult, dust: Dust | None, precision: str | None
) -> StoredResult:
    """Embed the original again if the stored features are not those from which the result was made.

    The result opens even if that fails. Drawing a map then names the fault.
    """
    embedding = stored.result.embedding
    with suppress(ModelError, UnreadableFileError):
        grader = stored.feature_grader()
        if (grader.model.extractor, dust) != (embedding.extractor, embedding.dust):
            embedding = embed_as_graded(store, grader, case, dust)
        elif grader.predictor.needs_pixels:
            framed = frame_as_graded(store, case, grader.model.card.framing, dust)
            embedding = replace(embedding, pixels=framed.pixels)
    embedding = replace(embedding, dust=dust, precision=precision)
    return replace(stored, result=replace(stored.result, embedding=embedding))


def by_papers(store: Store, case: Case, stored: StoredResult) -> dict[str, tuple[Result, Policy, str]]:
    """Return what each paper's shipped network says of the case, with its thresholds and its task."""
    answers = {}
    for grader in _comparison_models():
        if stored.result.embedding.extractor == grader.model.extractor:
            pixels = frame_as_graded(store, case, grader.model.card.framing, stored.result.dust).pixels
            embedding = replace(stored.result.embedding, pixels=pixels)
        else:
            embedding = embed_as_graded(store, grader, case, stored.result.dust)
        if isinstance(outcome := grader.outcome_of(embedding), Result):
            answers[grader.model.name] = outcome, grader.policy, grader.model.card.own_tasks[0]
    return answers


@cache
def _comparison_models() -> list[FeatureGrader]:
    return [FeatureGrader(name) for name in shipped_models() if name != DEFAULT_MODEL]
