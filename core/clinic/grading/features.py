"""Store what the trunk saw of each case, and embed the original again for a model with another trunk."""

import json
from collections.abc import Collection, Iterator
from dataclasses import asdict

import safetensors.torch
from pydantic import TypeAdapter

from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Placement
from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.grader import Grader
from posterior_pole.progress import Track, untracked

_PLACEMENT = TypeAdapter(Placement)
_AMONG = "id IN (SELECT value FROM json_each(?))"

Embedded = tuple[int, Embedding | UnreadableFileError]


def save_embedding(database: Database, case_id: int, embedding: Embedding) -> None:
    database.execute(
        "INSERT OR REPLACE INTO features (case_id, placement, flaws, likeness, pooled, feature_map)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [
            case_id,
            json.dumps(asdict(embedding.placement)),
            json.dumps(asdict(embedding.flaws)),
            embedding.perceptual_hash,
            embedding.features.numpy().astype("<f4").tobytes(),
            safetensors.torch.save({"map": embedding.feature_map.contiguous()}),
        ],
    )
    database.execute("UPDATE cases SET extractor = ? WHERE id = ?", [embedding.extractor, case_id])


def load_embedding(database: Database, case_id: int) -> Embedding | None:
    """Return the case's stored embedding, or None if it has none or has been deleted."""
    row = database.execute(
        "SELECT * FROM cases JOIN features ON id = case_id WHERE id = ?", [case_id]
    ).fetchone()
    if row is None:
        return None
    return Embedding(
        name=row["name"],
        extractor=row["extractor"] or "",
        feature_map=safetensors.torch.load(row["feature_map"])["map"],
        placement=_PLACEMENT.validate_json(row["placement"]),
        flaws=Flaws(**json.loads(row["flaws"])),
        fingerprint=row["fingerprint"] or "",
        perceptual_hash=row["likeness"],
    )


def embeddings_for(store: Store, grader: FeatureGrader, case_ids: Collection[int]) -> Iterator[Embedded]:
    """Yield each case's id with an embedding that this grader can use, leaving out deleted cases.

    Stored features are used where the grader's own trunk made them, and the original otherwise.
    """
    outdated = case_ids if grader.predictor.needs_pixels else _made_by_another(store, grader, case_ids)
    for case_id in sorted(set(case_ids) - set(outdated)):
        with store.reading() as database:
            embedding = load_embedding(database, case_id)
        if embedding:
            yield case_id, embedding
    yield from _embed_originals(store, grader, outdated)


def refresh_features(
    store: Store, grader: FeatureGrader, case_ids: Collection[int], track: Track = untracked
) -> dict[int, UnreadableFileError]:
    """Replace those of these cases' features that another trunk made. Return the cases that failed."""
    outdated, errors = _made_by_another(store, grader, case_ids), {}
    embedded = _embed_originals(store, grader, outdated)
    for case_id, embedding in track(embedded, total=len(outdated), description="Reading photographs again"):
        if isinstance(embedding, UnreadableFileError):
            errors[case_id] = embedding
            continue
        with store.writing() as database:
            if database.execute("SELECT 1 FROM cases WHERE id = ?", [case_id]).fetchone():
                save_embedding(database, case_id, embedding)
    return errors


def _made_by_another(store: Store, grader: FeatureGrader, case_ids: Collection[int]) -> list[int]:
    with store.reading() as database:
        query = f"SELECT id FROM cases WHERE {_AMONG} AND extractor IS NOT ?"
        return [
            row["id"] for row in database.execute(query, [json.dumps(list(case_ids)), grader.model.extractor])
        ]


def _embed_originals(store: Store, grader: FeatureGrader, case_ids: Collection[int]) -> Iterator[Embedded]:
    with store.reading() as database:
        query = f"SELECT id, file FROM cases WHERE {_AMONG} ORDER BY id"
        files = dict(database.execute(query, [json.dumps(list(case_ids))]).fetchall())
    if files:
        with_trunk = grader if isinstance(grader, Grader) else Grader(grader.model)
        yield from zip(files, with_trunk.embed(map(store.originals.path, files.values())), strict=True)
