"""Build a model on a backbone: fit heads on `train`; choose, calibrate and set thresholds on `val`."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from posterior_pole.errors import UnreadableFileError
from posterior_pole.evaluation.cohorts import fundus
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import auc, grade_scores
from posterior_pole.evaluation.predictions import numbered, score_with
from posterior_pole.imaging.framing import Framing
from posterior_pole.inference.embedding import Embedder
from posterior_pole.inference.predictor import ModelPredictor
from posterior_pole.inference.runtimes.runtime import open_runtime
from posterior_pole.inference.summaries import P_GRADES, inputs_of_many
from posterior_pole.models.bundle import Model, pack_heads, pack_parts, require_empty_folder
from posterior_pole.models.card import GRADE, HEADS, TASKS, TRUNK, Card, HeadCard, MethodCard, extractor_name
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.history import TrainingHistory
from posterior_pole.options import Device, Method
from posterior_pole.progress import Track, untracked
from posterior_pole.terms import SCORE
from posterior_pole.training.heads.backbone import CREDITS, DESCRIPTION, SCORES_CREDIT, TERMS, Backbone
from posterior_pole.training.heads.copies import Copies, embed_copies, named_causes
from posterior_pole.training.heads.damage_model import calibrate_damage, fit_damage_model
from posterior_pole.training.heads.default_thresholds import choose_policy
from posterior_pole.training.heads.selection import HeadSettings, select_heads
from posterior_pole.training.heads.severity import (
    Lenses,
    fit_severity,
    presence_prior,
    read_scores,
    require_enough_scores,
)
from posterior_pole.training.sample_size import require_enough

FRAMING = Framing()
CLEAR_GAIN = 0.01
BAYESIAN = (Method.MC_DROPOUT, Method.MFVI)
"""The deterministic head is there to compare with. It has no posterior, and gets no damage model."""


def train_from_backbone(
    labels: Path,
    table: pd.DataFrame,
    backbone: Path,
    output: Path,
    settings: HeadSettings,
    device: Device = "auto",
    track: Track = untracked,
    cataract_scores: Path | None = None,
) -> tuple[Model, list[UnreadableFileError]]:
    """Build a model and save it as `output`. Pictures that cannot be read are left out, and returned."""
    require_enough(labels, table, None)
    if cataract_scores:
        table = pd.concat([table, read_scores(cataract_scores)])
        require_enough_scores(cataract_scores, table)
    start = Backbone.read(backbone)
    require_empty_folder(output)
    runtime = open_runtime(start.trunk, FRAMING.side, device)
    embedder = Embedder(extractor_name(start.trunk.sha256, FRAMING), FRAMING, runtime)

    embeddings = embedder.embed(table["file"])
    cases, errors = FeatureDataset.collect(
        table, track(embeddings, total=len(table), description="Reading pictures")
    )
    require_enough(labels, cases.table, None, errors)
    if cataract_scores:
        require_enough_scores(cataract_scores, cases.table)

    copies = embed_copies(cases, embedder, settings.seed, track)
    model = build_model(output.name, start, cases, copies, settings, track)
    model.save(output)
    return model, errors


def build_model(
    name: str,
    backbone: Backbone,
    cases: FeatureDataset,
    copies: Copies,
    settings: HeadSettings,
    track: Track = untracked,
) -> Model:
    """Fit the severity of cataract if some cases have scores, then the heads, and then the damage model."""
    train, val = cases.split("train"), cases.split("val")
    space = _feature_space(train)
    starts = {task: backbone.layer_on(space, task) for task in TASKS}
    severity, severity_card = None, None
    if SCORE in train.table:
        lenses = Lenses.of(train, copies.without_haze().split("train"), space)
        severity, severity_card = fit_severity(lenses, starts["cataract"][0][0], settings.seed)
        starts["cataract"] = presence_prior(severity)

    with_copies = cases + copies.for_gates(settings.seed)
    chosen = {
        task: select_heads(task, starts[task], space, with_copies, settings)
        for task in track(TASKS, total=len(TASKS), description="Fitting heads")
    }
    heads = {method: {task: chosen[task][method].head for task in TASKS} for method in Method}

    pictures, causes = named_causes(train, copies)
    damage = fit_damage_model(
        heads[Method.DETERMINISTIC][GRADE],
        copies.pairs("train", space),
        space.standardise(pictures),
        causes,
        settings.seed,
    )
    files = {TRUNK: backbone.trunk, HEADS: pack_heads(space, heads), **pack_parts(damage, severity)}
    card = Card(
        description=DESCRIPTION,
        terms=TERMS,
        credits=[*CREDITS, SCORES_CREDIT] if severity else CREDITS,
        pictures=counted_by_source(cases.table),
        architecture="densenet121",
        framing=FRAMING,
        pooling="generalised-mean-3",
        tasks=TASKS,
        default_method=Method.MC_DROPOUT,
        methods={},
        sha256={file_name: file.sha256 for file_name, file in files.items()},
        damage={
            method: calibrate_damage(damage, heads[method][GRADE], copies.pairs("val", space))
            for method in BAYESIAN
        },
        severity=severity_card,
    )
    curves = {method: {task: chosen[task][method].curve for task in (GRADE, "cataract")} for method in Method}
    history = TrainingHistory(train.perceptual_hashes, curves)
    model = Model(name, card, backbone.trunk, space, heads, history, damage=damage, severity=severity)

    def method_card(method: Method) -> MethodCard:
        scored = score_with(numbered(val), ModelPredictor.of(model, method))
        cards = {task: HeadCard(chosen[task][method].settings, validation(scored, task)) for task in TASKS}
        return MethodCard(choose_policy(inputs_of_many(scored), val.table), cards)

    methods = {method: method_card(method) for method in Method}
    return replace(model, card=replace(card, methods=methods, default_method=_default_method(methods)))


def _default_method(methods: dict[Method, MethodCard]) -> Method:
    """Choose MC dropout, unless MFVI's log loss for the grade is clearly lower."""
    dropout, mfvi = (methods[method].heads[GRADE].validation["log_loss"] or 0 for method in BAYESIAN)
    return Method.MFVI if mfvi < dropout - CLEAR_GAIN else Method.MC_DROPOUT


def _feature_space(train: FeatureDataset) -> FeatureSpace:
    """Rare grades weigh more, or a proliferative eye would look like a stranger and not be called urgent."""
    retinas = train.where(fundus(train.table))
    grades = retinas.table[GRADE].fillna(-1)
    return FeatureSpace.fit(
        retinas.features, torch.tensor(grades.map(grades.value_counts()).to_numpy() ** -0.5)
    )


def validation(scored: pd.DataFrame, task: str) -> dict[str, float | None]:
    if task == GRADE:
        return grade_scores(scored[GRADE], scored[P_GRADES].to_numpy())
    return {"auc": auc(scored[task], scored[f"p_{task}"]), "positives": float(scored[task].sum())}


def counted_by_source(table: pd.DataFrame) -> dict[str, dict[str, int]]:
    def counts(split: str) -> dict[str, int]:
        sources = table.loc[table["split"] == split, "source"].value_counts()
        return {str(source) or "all": count for source, count in sorted(sources.items())}

    return {split: counts(split) for split in ("train", "val")}
