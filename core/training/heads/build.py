"""Build a model on a backbone: fit heads on `train`; choose, calibrate and set thresholds on `val`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.cohorts import fundus, healthy
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import auc, grade_scores
from posterior_pole.evaluation.predictions import score_with
from posterior_pole.imaging.framing import Framing
from posterior_pole.inference.embedding import Embedder
from posterior_pole.inference.predictor import ModelPredictor
from posterior_pole.inference.runtimes.runtime import open_runtime
from posterior_pole.inference.summaries import P_GRADES, inputs_of_many
from posterior_pole.models.bundle import Model, pack_heads, require_empty_folder
from posterior_pole.models.card import GRADE, HEADS, TASKS, TRUNK, Card, HeadCard, MethodCard, extractor_name
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.history import TrainingHistory
from posterior_pole.options import Device, Method
from posterior_pole.progress import Track, untracked
from posterior_pole.terms import REFERABLE_FROM
from posterior_pole.training.heads.backbone import CREDITS, DESCRIPTION, TERMS, Backbone
from posterior_pole.training.heads.default_thresholds import choose_policy
from posterior_pole.training.heads.selection import Candidate, HeadSettings, select_heads
from posterior_pole.training.heads.spoiling import rows_to_spoil, spoil

FRAMING = Framing()
FEWEST = 5


def train_from_backbone(
    labels: Path,
    table: pd.DataFrame,
    backbone: Path,
    output: Path,
    settings: HeadSettings,
    device: Device = "auto",
    track: Track = untracked,
) -> tuple[Model, list[UnreadableFileError]]:
    """Build a model and save it as `output`. Pictures that cannot be read are left out, and returned."""
    require_enough(labels, table)
    start = Backbone.read(backbone)
    require_empty_folder(output)
    runtime = open_runtime(start.trunk, FRAMING.side, device)
    embedder = Embedder(extractor_name(start.trunk.sha256, FRAMING), FRAMING, runtime)

    embeddings = embedder.embed(table["file"])
    cases, errors = FeatureDataset.collect(
        table, track(embeddings, total=len(table), description="Reading pictures")
    )
    require_enough(labels, cases.table, errors)

    rows, random = rows_to_spoil(cases.table, settings.seed), np.random.default_rng(settings.seed)
    embeddings = embedder.embed(spoil(file, FRAMING, random) for file in rows["file"])
    spoilt, _ = FeatureDataset.collect(
        rows, track(embeddings, total=len(rows), description="Spoiling pictures")
    )

    model = build_model(output.name, start, cases, spoilt, settings, track)
    model.save(output)
    return model, errors


def build_model(
    name: str,
    backbone: Backbone,
    cases: FeatureDataset,
    spoilt: FeatureDataset,
    settings: HeadSettings,
    track: Track = untracked,
) -> Model:
    space, everything = _feature_space(cases.split("train")), cases + spoilt
    by_task = {
        task: select_heads(task, backbone.layers[task], space, everything, settings)
        for task in track(TASKS, total=len(TASKS), description="Fitting heads")
    }
    chosen = {method: {task: by_task[task][method] for task in TASKS} for method in Method}
    heads = {method: {task: best.head for task, best in chosen[method].items()} for method in Method}
    card = Card(
        description=DESCRIPTION,
        terms=TERMS,
        credits=CREDITS,
        pictures=counted_by_source(cases.table),
        architecture="densenet121",
        framing=FRAMING,
        pooling="generalised-mean-3",
        tasks=TASKS,
        # The deterministic head is there to compare with: it has no posterior to show.
        default_method=min(Method.MC_DROPOUT, Method.MFVI, key=lambda method: chosen[method][GRADE].log_loss),
        methods={method: _validate(space, chosen[method], cases.split("val")) for method in Method},
        sha256={TRUNK: backbone.trunk.sha256, HEADS: pack_heads(space, heads).sha256},
    )
    curves = {method: {task: chosen[method][task].curve for task in (GRADE, "cataract")} for method in Method}
    return Model(
        name,
        card,
        backbone.trunk,
        space,
        heads,
        TrainingHistory(cases.split("train").perceptual_hashes, curves),
    )


def _feature_space(train: FeatureDataset) -> FeatureSpace:
    """Rare grades weigh more, or a proliferative eye would look like a stranger and not be called urgent."""
    retinas = train.where(fundus(train.table))
    grades = retinas.table[GRADE].fillna(-1)
    return FeatureSpace.fit(
        retinas.features, torch.tensor(grades.map(grades.value_counts()).to_numpy() ** -0.5)
    )


def _validate(space: FeatureSpace, chosen: Mapping[str, Candidate], val: FeatureDataset) -> MethodCard:
    predictor = ModelPredictor.of_heads(space, {task: best.head for task, best in chosen.items()}, TASKS)
    scored = score_with(val, predictor)
    heads = {task: HeadCard(chosen[task].settings, validation(scored, task)) for task in TASKS}
    return MethodCard(choose_policy(inputs_of_many(scored), val.table), heads)


def validation(scored: pd.DataFrame, task: str) -> dict[str, float | None]:
    if task == GRADE:
        return grade_scores(scored[GRADE], scored[P_GRADES].to_numpy())
    return {"auc": auc(scored[task], scored[f"p_{task}"]), "positives": float(scored[task].sum())}


def counted_by_source(table: pd.DataFrame) -> dict[str, dict[str, int]]:
    def counts(split: str) -> dict[str, int]:
        sources = table.loc[table["split"] == split, "source"].value_counts()
        return {str(source) or "all": count for source, count in sorted(sources.items())}

    return {split: counts(split) for split in ("train", "val")}


def require_enough(
    labels: Path | str, table: pd.DataFrame, errors: list[UnreadableFileError] | None = None
) -> None:
    val = table[table["split"] == "val"]
    counts = {
        "graded pictures in `train`": table.loc[table["split"] == "train", GRADE].count(),
        "healthy eyes in `val`": healthy(val).sum(),
        "referable eyes in `val`": (val[GRADE] >= REFERABLE_FROM).sum(),
    }
    for kind, count in counts.items():
        if count < FEWEST:
            fix = (
                f"{len(errors)} pictures cannot be read, such as {errors[0]}"
                if errors
                else "add more, or choose each row's split yourself in a `split` column"
            )
            raise LabelError(f"{labels}: it has too few {kind} ({count}, and {FEWEST} are needed); {fix}")
