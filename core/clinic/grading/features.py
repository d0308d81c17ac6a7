"""Store what the trunk saw of each case, and embed the original again for another trunk or other dust."""

import json
from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from sqlite3 import Row

import safetensors.torch
from pydantic import TypeAdapter

from posterior_pole.clinic.cameras.dust import update_profiles, with_outdated_dust
from posterior_pole.clinic.cameras.observations import unobserved
from posterior_pole.clinic.grading.observing import CaseProfiles, frame_as_graded, observe_cases, originals_of
from posterior_pole.clinic.records.anatomy import anatomy_of, save_anatomy
from posterior_pole.clinic.records.cases import Case
from posterior_pole.clinic.store.database import Database, Store
from posterior_pole.errors import UnreadableFileError
from posterior_pole.imaging.framing import Dust, Placement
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
    database.execute(
        "UPDATE cases SET extractor = ?, precision = ?, dust_profile = ?, dust_specks = ? WHERE id = ?",
        [embedding.extractor, embedding.precision, *dust_columns(embedding), case_id],
    )
    save_anatomy(database, case_id, embedding.anatomy)


def dust_columns(embedding: Embedding) -> tuple[str | None, int | None]:
    return (embedding.dust.profile, embedding.dust.specks) if embedding.dust else (None, None)


def dust_from(row: Row) -> Dust | None:
    return Dust(row["dust_profile"], row["dust_specks"]) if row["dust_profile"] else None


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
        precision=row["precision"],
        dust=dust_from(row),
        anatomy=anatomy_of(database, [case_id]).get(case_id),
    )


def embeddings_for(store: Store, grader: FeatureGrader, case_ids: Collection[int]) -> Iterator[Embedded]:
    """Yield each case's id with an embedding that this grader can use, leaving out deleted cases.

    Stored features are used where the grader's own trunk made them without the dust that is now known,
    and the original otherwise.
    """
    _observe_if_older(store, case_ids)
    outdated = case_ids if grader.predictor.needs_pixels else _outdated(store, grader, case_ids)
    for case_id in sorted(set(case_ids) - set(outdated)):
        with store.reading() as database:
            embedding = load_embedding(database, case_id)
        if embedding:
            yield case_id, embedding
    yield from _embed_originals(store, grader, outdated)


def refresh_features(
    store: Store, grader: FeatureGrader, case_ids: Collection[int], track: Track = untracked
) -> dict[int, UnreadableFileError]:
    """Replace those of these cases' features that another trunk or dust has outdated. Return failures."""
    _observe_if_older(store, case_ids, track)
    outdated, errors = _outdated(store, grader, case_ids), {}
    embedded = _embed_originals(store, grader, outdated)
    for case_id, embedding in track(embedded, total=len(outdated), description="Reading photographs again"):
        if isinstance(embedding, UnreadableFileError):
            errors[case_id] = embedding
            continue
        with store.writing() as database:
            if database.execute("SELECT 1 FROM cases WHERE id = ?", [case_id]).fetchone():
                save_embedding(database, case_id, embedding)
    return errors


def embed_as_graded(store: Store, grader: FeatureGrader, case: Case, dust: Dust | None) -> Embedding:
    """Embed a case's original by the profile with which one of its results was made."""
    framed = frame_as_graded(store, case, grader.model.card.framing, dust)
    return _with_trunk(grader).embed_frames([framed])[0]


def _observe_if_older(store: Store, case_ids: Collection[int], track: Track = untracked) -> None:
    """Observe those of the cases that an earlier release graded, and that the worker has yet to reach."""
    with store.reading() as database:
        older = unobserved(database, among=case_ids)
    if older:
        observe_cases(store, older, track)
        update_profiles(store)


def _outdated(store: Store, grader: FeatureGrader, case_ids: Collection[int]) -> list[int]:
    with store.reading() as database:
        query = f"SELECT id FROM cases WHERE {_AMONG} AND extractor IS NOT ?"
        rows = database.execute(query, [json.dumps(list(case_ids)), grader.model.extractor])
        return sorted({row["id"] for row in rows}.union(with_outdated_dust(database, case_ids)))


def _embed_originals(store: Store, grader: FeatureGrader, case_ids: Collection[int]) -> Iterator[Embedded]:
    if files := originals_of(store, case_ids):
        profiles = CaseProfiles(store, list(files))
        embeddings = _with_trunk(grader).embed_with(files.values(), profiles.assign)
        for case_id, embedding in zip(files, embeddings, strict=True):
            if isinstance(embedding, Embedding) and case_id in profiles.fingerprints:
                embedding = replace(embedding, fingerprint=profiles.fingerprints.pop(case_id))
            yield case_id, embedding


def _with_trunk(grader: FeatureGrader) -> Grader:
    return grader if isinstance(grader, Grader) else Grader(grader.model)
