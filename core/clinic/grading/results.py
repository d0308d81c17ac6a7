"""Keep what a model said of a case, with the model and thresholds that made it, and read it back."""

import json
import tempfile
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import safetensors.numpy
import safetensors.torch
from pydantic import TypeAdapter

from posterior_pole.clinic.grading.active_model import active_in
from posterior_pole.clinic.grading.proposal import propose, suggested_grade
from posterior_pole.clinic.grading.queue import add_decision, is_waiting
from posterior_pole.clinic.grading.threshold_versions import in_force, versions_in
from posterior_pole.clinic.intake.receive import merge_duplicate
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.disk import DRAFT, flush_folder, make_folder
from posterior_pole.imaging.framing import Framing, Placement, frame
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.table import as_row
from posterior_pole.models.bundle import NETWORK, Model, shipped_models
from posterior_pole.models.heads import GRADE
from posterior_pole.options import DEFAULT_MODEL, Method
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS

MODELS = "models"
VERDICT_JSON, _PLACEMENT = TypeAdapter(Verdict), TypeAdapter(Placement)


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A stored result. Its numbers are read as they were written, never worked out again."""

    result: Result
    method: Method
    policy: Policy
    model_folder: Path

    def feature_grader(self, method: Method | None = None) -> FeatureGrader:
        """The model that made this reading, for maps and for its other methods."""
        draws = None if self.result.embedding.pixels is not None else len(self.result.retinopathy.draws)
        policy = self.policy if method in (None, self.method) else None
        return _feature_grader(
            self.model_folder, method or self.method, None if draws == 1 else draws, policy
        )

    @property
    def methods(self) -> list[Method]:
        """A paper's network has only its own."""
        return [self.method] if self.result.embedding.pixels is not None else list(Method)

    def by(self, method: Method) -> Result:
        return self.result if method is self.method else self.feature_grader(method).regrade(self.result)


@lru_cache(maxsize=6)
def _feature_grader(folder: Path, method: Method, draws: int | None, policy: Policy | None) -> FeatureGrader:
    return _loaded(folder, draws).using(method, policy)


@lru_cache(maxsize=2)
def _loaded(folder: Path, draws: int | None) -> FeatureGrader:
    return FeatureGrader(folder, draws=draws)


def store_model(store: Store, model: Model) -> str:
    """Copy the model into the store, once, so that its cases open after an upgrade or a retraining."""
    name = f"{model.version}/{model.name}"
    folder = store.folder / MODELS / name
    if not folder.exists():
        with store.user_errors():
            make_folder(folder.parent)
            with tempfile.TemporaryDirectory(prefix=DRAFT, dir=folder.parent) as scratch:
                model.save(Path(scratch, "model"))
                try:
                    Path(scratch, "model").rename(folder)
                except OSError:
                    if not folder.exists():  # Otherwise another process has just kept it.
                        raise
            flush_folder(folder.parent)
    return name


def save_result(
    store: Store, case_id: int, outcome: Result | Failure, by: FeatureGrader, chosen: str | None = None
) -> None:
    """Nothing happens if the case no longer waits, or the `chosen` model is no longer the active one."""
    model_folder = store_model(store, by.model)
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
            _add_features(database, case_id, embedding)
            add_result(database, case_id, outcome, by, model_folder)
    if earlier:
        store.purge_deleted()


def _add_features(database: Database, case_id: int, embedding: Embedding) -> None:
    database.execute(
        "INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?, ?, ?)",
        [
            *(case_id, _json(embedding.placement), _json(embedding.flaws), embedding.perceptual_hash),
            embedding.features.numpy().astype("<f4").tobytes(),
            safetensors.torch.save({"map": embedding.feature_map.contiguous()}),
        ],
    )


def add_result(
    database: Database, case_id: int, result: Result, by: FeatureGrader, model_folder: str
) -> None:
    """Under the thresholds in force at this moment, unless the assessor has its own."""
    name, policy = in_force(versions_in(database, by), by) if by.name == by.key else (by.name, by.policy)
    verdict, mean = policy.decide(result.inputs), result.retinopathy.mean
    draws = {GRADE: result.retinopathy.draws} | {
        key: one.draws.copy() for key, one in result.findings.items()
    }
    numbers = {column: value for column, value in as_row(result).items() if isinstance(value, float)}
    added = database.execute(
        "INSERT INTO posteriors VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(case_id, by.key, model_folder, by.method, _json(result.inputs)),
            *(json.dumps(mean.tolist()), json.dumps(numbers), safetensors.numpy.save(draws)),
        ],
    )
    grade = suggested_grade(verdict, mean, result.inputs, policy)
    add_decision(database, case_id, name, verdict, grade, added.lastrowid, policy)


def load_embedding(database: Database, case_id: int) -> Embedding:
    row = database.execute(
        "SELECT * FROM cases JOIN features ON id = case_id WHERE id = ?", [case_id]
    ).fetchone()
    feature_map, placement = (
        safetensors.torch.load(row["feature_map"])["map"],
        _PLACEMENT.validate_json(row["placement"]),
    )
    flaws = Flaws(**json.loads(row["flaws"]))
    return Embedding(row["name"], feature_map, placement, flaws, row["fingerprint"] or "", row["likeness"])


def load_result(store: Store, case: Case) -> StoredResult | Failure | None:
    """None while the case is blind or waits to be graded."""
    if not isinstance(case.model_says, Decision):
        return None
    with store.reading() as database:
        row = database.execute(
            "SELECT r.model, verdict, policy, model_folder, method, evidence, draws FROM cases c"
            " JOIN readings r ON r.id = c.reading_id LEFT JOIN posteriors p ON p.id = r.posterior_id WHERE "
            "c.id = ?",
            [case.id],
        ).fetchone()
        if row is None:
            return None
        verdict = VERDICT_JSON.validate_json(row["verdict"])
        if verdict.decision is Decision.ERROR:
            return Failure(case.name, row["model"], verdict, f"{case.name}: {verdict.reasons[0]}")
        embedding, draws = load_embedding(database, case.id), safetensors.numpy.load(row["draws"])
    folder = store.folder / MODELS / row["model_folder"]
    if (folder / NETWORK).exists():  # A paper's network draws its maps from the picture itself.
        embedding = _with_pixels(store, case, embedding)
    findings = {name: Probability(draws[name]) for name in FINDINGS}
    inputs = DecisionInputs(**json.loads(row["evidence"]))
    result = Result(case.name, row["model"], verdict, Posterior(draws[GRADE]), findings, inputs, embedding)
    return StoredResult(result, Method(row["method"]), Policy(**json.loads(row["policy"])), folder)


def _with_pixels(store: Store, case: Case, embedding: Embedding) -> Embedding:
    return replace(embedding, pixels=frame(store.originals.path(case.file), Framing()).pixels)


def by_papers(store: Store, case: Case, reading: StoredResult) -> dict[str, tuple[Result, Policy, str]]:
    """What each shipped paper's network says of the case, with its thresholds and its task."""
    embedding = _with_pixels(store, case, reading.result.embedding)
    return {
        name: (one.assess(embedding), one.policy, one.network_predictor.task)
        for name, one in _papers().items()
        if one.network_predictor
    }


@cache
def _papers() -> dict[str, FeatureGrader]:
    return {name: FeatureGrader(name) for name in shipped_models() if name != DEFAULT_MODEL}


def proposal_of(reading: StoredResult | Failure | None) -> ClinicianGrade | None:
    if isinstance(reading, StoredResult):
        return propose(reading.result, reading.policy)
    return ClinicianGrade(Decision.UNGRADABLE, None) if reading else None


def _json(value: Policy | DecisionInputs | Placement | Flaws) -> str:
    return json.dumps(asdict(value))
