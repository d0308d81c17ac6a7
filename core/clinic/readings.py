"""Keep what a model said of a case, with the model and thresholds that made it, and read it back."""

import json
import tempfile
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import safetensors.numpy
import safetensors.torch
from pydantic import TypeAdapter

from posterior_pole.clinic.activation import active_in
from posterior_pole.clinic.cases import Case
from posterior_pole.clinic.intake import fold
from posterior_pole.clinic.proposal import propose, suggested_grade
from posterior_pole.clinic.queue import add_reading, is_waiting
from posterior_pole.clinic.store import Database, Store
from posterior_pole.clinic.thresholds import in_force, versions_in
from posterior_pole.disk import DRAFT, flush_folder, make_folder
from posterior_pole.imaging.flaws import Flaws
from posterior_pole.imaging.framing import Framing, Placement, frame
from posterior_pole.inference.assessor import Assessor
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.rows import as_row
from posterior_pole.models.bundle import NETWORK, Model, shipped_models
from posterior_pole.models.heads import GRADE
from posterior_pole.options import DEFAULT_MODEL, Method
from posterior_pole.referral.assessment import Assessment
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.evidence import Evidence
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS

MODELS = "models"
VERDICT_JSON, _PLACEMENT = TypeAdapter(Verdict), TypeAdapter(Placement)


@dataclass(frozen=True, eq=False)
class Reading:
    """A stored result. Its numbers are read as they were written, never worked out again."""

    result: Result
    method: Method
    policy: Policy
    model_folder: Path

    def assessor(self, method: Method | None = None) -> Assessor:
        """The model that made this reading, for maps and for its other methods."""
        draws = None if self.result.embedding.pixels is not None else len(self.result.retinopathy.draws)
        policy = self.policy if method in (None, self.method) else None
        return _assessor(self.model_folder, method or self.method, None if draws == 1 else draws, policy)

    @property
    def methods(self) -> list[Method]:
        """A paper's network has only its own."""
        return [self.method] if self.result.embedding.pixels is not None else list(Method)

    def by(self, method: Method) -> Result:
        return self.result if method is self.method else self.assessor(method).regrade(self.result)


@lru_cache(maxsize=6)
def _assessor(folder: Path, method: Method, draws: int | None, policy: Policy | None) -> Assessor:
    return _loaded(folder, draws).using(method, policy)


@lru_cache(maxsize=2)
def _loaded(folder: Path, draws: int | None) -> Assessor:
    return Assessor(folder, draws=draws)


def keep_model(store: Store, model: Model) -> str:
    """Copy the model into the store, once, so that its cases open after an upgrade or a retraining."""
    name = f"{model.version}/{model.name}"
    folder = store.folder / MODELS / name
    if not folder.exists():
        with store.plain_errors():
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


def save_reading(
    store: Store, case_id: int, outcome: Result | Failure, by: Assessor, chosen: str | None = None
) -> None:
    """Nothing happens if the case no longer waits, or the `chosen` model is no longer the active one."""
    model_folder = keep_model(store, by.model)
    with store.writing() as database:
        if not is_waiting(database, case_id) or chosen not in (None, active_in(database)):
            return
        if isinstance(outcome, Failure):
            add_reading(database, case_id, outcome.model, outcome.verdict)
            return
        embedding = outcome.embedding
        # Two blank frames are alike without being one photograph.
        fingerprint = None if embedding.flaws.blank else embedding.fingerprint
        earlier = database.execute(
            "SELECT id FROM cases WHERE fingerprint = ? AND id != ?", [fingerprint, case_id]
        ).fetchone()
        if earlier:
            fold(database, case_id, earlier["id"])
        else:
            database.execute("UPDATE cases SET fingerprint = ? WHERE id = ?", [fingerprint, case_id])
            _add_features(database, case_id, embedding)
            add_result(database, case_id, outcome, by, model_folder)
    if earlier:
        store.sweep()


def _add_features(database: Database, case_id: int, embedding: Embedding) -> None:
    database.execute(
        "INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?, ?, ?)",
        [
            *(case_id, _json(embedding.placement), _json(embedding.flaws), embedding.likeness),
            embedding.features.numpy().astype("<f4").tobytes(),
            safetensors.torch.save({"map": embedding.feature_map.contiguous()}),
        ],
    )


def add_result(database: Database, case_id: int, result: Result, by: Assessor, model_folder: str) -> None:
    """Under the thresholds in force at this moment, unless the assessor has its own."""
    name, policy = in_force(versions_in(database, by), by) if by.name == by.key else (by.name, by.policy)
    verdict, mean = policy.decide(result.evidence), result.retinopathy.mean
    draws = {GRADE: result.retinopathy.draws} | {
        key: one.draws.copy() for key, one in result.findings.items()
    }
    numbers = {column: value for column, value in as_row(result).items() if isinstance(value, float)}
    added = database.execute(
        "INSERT INTO posteriors VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            *(case_id, by.key, model_folder, by.method, _json(result.evidence)),
            *(json.dumps(mean.tolist()), json.dumps(numbers), safetensors.numpy.save(draws)),
        ],
    )
    grade = suggested_grade(verdict, mean, result.evidence, policy)
    add_reading(database, case_id, name, verdict, grade, added.lastrowid, policy)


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


def load_reading(store: Store, case: Case) -> Reading | Failure | None:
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
    evidence = Evidence(**json.loads(row["evidence"]))
    result = Result(case.name, row["model"], verdict, Posterior(draws[GRADE]), findings, evidence, embedding)
    return Reading(result, Method(row["method"]), Policy(**json.loads(row["policy"])), folder)


def _with_pixels(store: Store, case: Case, embedding: Embedding) -> Embedding:
    return replace(embedding, pixels=frame(store.originals.path(case.file), Framing()).pixels)


def by_papers(store: Store, case: Case, reading: Reading) -> dict[str, tuple[Result, Policy, str]]:
    """What each shipped paper's network says of the case, with its thresholds and its task."""
    embedding = _with_pixels(store, case, reading.result.embedding)
    return {
        name: (one.assess(embedding), one.policy, one.sampler.task)
        for name, one in _papers().items()
        if one.sampler
    }


@cache
def _papers() -> dict[str, Assessor]:
    return {name: Assessor(name) for name in shipped_models() if name != DEFAULT_MODEL}


def proposal_of(reading: Reading | Failure | None) -> Assessment | None:
    if isinstance(reading, Reading):
        return propose(reading.result, reading.policy)
    return Assessment(Decision.UNGRADABLE, None) if reading else None


def _json(value: Policy | Evidence | Placement | Flaws) -> str:
    return json.dumps(asdict(value))
