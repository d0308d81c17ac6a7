"""Train a paper's network, set its thresholds on the validation set, and put it behind a model's gates."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import score
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.models.bundle import CHECKPOINT, Model
from posterior_pole.models.card import GRADE, NETWORK, HeadCard, MethodCard
from posterior_pole.models.history import Point, TrainingHistory
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Device, Method, Recipe
from posterior_pole.progress import Track
from posterior_pole.training.heads.build import counted_by_source, validation
from posterior_pole.training.heads.default_thresholds import cataract_thresholds, choose_policy
from posterior_pole.training.papers.dataset import PictureDataset, rows_for
from posterior_pole.training.papers.imagenet import starting_weights
from posterior_pole.training.papers.trainer import PAPERS, TrainingPlan, fit_network, search_dropout

GRADE_THRESHOLDS = ("urgent", "refer", "uncertain", "possible_retinopathy")


def train_paper(
    labels: Path | str,
    table: pd.DataFrame,
    recipe: Recipe,
    settings: Mapping[str, Any],
    base: Model,
    output: Path,
    device: Device,
    track: Track,
    watch: Callable[[list[Point]], None],
) -> tuple[Model, FeatureDataset, list[UnreadableFileError]]:
    """Save a model in `output`, resuming any checkpoint there. Return it with the validation set."""
    task, settings = recipe.task, dict(settings)
    start, trials = settings.pop("start", None), settings.pop("search", 0)
    draws = settings.pop("draws", recipe.draws)
    plan = replace(PAPERS[recipe], **settings)
    weights = starting_weights(start) if task == GRADE else {}
    table = rows_for(task, table[table["split"].isin(["train", "val"])])
    train_rows, val_rows = (table[table["split"] == split] for split in ("train", "val"))
    train, train_errors = PictureDataset.read(task, train_rows, base.card.framing, track)
    val, val_errors = PictureDataset.read(task, val_rows, base.card.framing, track)
    errors = train_errors + val_errors
    if len(set(train.classes.tolist())) < 2 or not len(val.classes):
        cause = (
            f"too few of its pictures can be read, such as {errors[0]}" if errors else "it has only one grade"
        )
        raise LabelError(f"{labels}: {cause}")
    if trials:
        plan = replace(plan, dropout=search_dropout(plan, train, val, weights, trials, device, track))
    network, curve = fit_network(plan, train, val, weights, device, output / CHECKPOINT, track, watch)

    tensors = {
        name: (tensor.half() if tensor.is_floating_point() and task == GRADE else tensor).cpu()
        for name, tensor in network.state_dict().items()
    }
    file, gates = WeightsFile.holding(NETWORK, tensors), base.card.default_method
    card = replace(
        base.card,
        description=f"The recipe {recipe}, behind the gates of {base.name}.",
        pictures=counted_by_source(table),
        sha256=base.card.sha256 | {NETWORK: file.sha256},
        network=replace(plan.card, gates=gates),
    )
    grader = Grader(replace(base, card=card, network=file), draws=draws, device=device)
    cases, _ = FeatureDataset.read(labels, val_rows, grader, track)
    steps = {"epochs": curve[-1]["step"], "kept_epoch": plan.schedule(train).kept(curve)["step"]}
    epochs = {name: round(step / plan.steps_per_epoch(len(train.classes)), 2) for name, step in steps.items()}
    drawn = {} if recipe.method is Method.DETERMINISTIC else {"draws": float(draws)}
    method_card = _method_card(card.methods[gates], plan, epochs | drawn, score(cases, grader))
    model = replace(
        grader.model,
        name=output.name,
        folder=output,
        card=replace(card, default_method=recipe.method, methods={recipe.method: method_card}),
        history=TrainingHistory(
            np.concatenate([base.history.learnt, train.perceptual_hashes]),
            {recipe.method: {task: curve}} if curve[1:] else {},
        ),
    )
    model.save(output)
    (output / CHECKPOINT).unlink(missing_ok=True)
    return model, cases, errors


def _method_card(
    gates: MethodCard, plan: TrainingPlan, counts: Mapping[str, float], val: pd.DataFrame
) -> MethodCard:
    """Put the network's thresholds and settings in place of those of the head that it replaces."""
    task, inputs = plan.recipe.task, inputs_of_many(val)
    if task == GRADE:
        chosen = choose_policy(inputs, val)
        thresholds = {name: getattr(chosen, name) for name in GRADE_THRESHOLDS}
    else:
        thresholds = cataract_thresholds(inputs, val)
    settings: dict[str, float | str] = {
        **counts,
        **{name: float(getattr(plan, name)) for name in ("rate", "batch", "seed")},
    }
    if plan.dropout:
        settings["dropout"] = plan.dropout
    if plan.recipe.method is Method.MFVI:
        settings |= {"prior": plan.prior, "kl_weight": plan.kl_weight}
    heads = gates.heads | {task: HeadCard(settings, validation(val, task))}
    return MethodCard(replace(gates.policy, **thresholds).capped(), heads)
