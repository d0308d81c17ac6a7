"""The papers' recipes: fit a network on `train`, set its thresholds on `val`, and put gates before it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import score
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.models.bundle import CHECKPOINT, NETWORK, Model, require_empty_folder
from posterior_pole.models.card import HeadCard, MethodCard
from posterior_pole.models.heads import GRADE
from posterior_pole.models.history import Point, TrainingHistory
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Device, Method
from posterior_pole.progress import Track, untracked
from posterior_pole.training.heads.build import FEWEST, counted_by_source, require_enough, validation
from posterior_pole.training.heads.default_thresholds import cataract_thresholds, choose_policy
from posterior_pole.training.papers.dataset import PictureDataset, rows_for
from posterior_pole.training.papers.imagenet import starting_weights
from posterior_pole.training.papers.trainer import TrainingPlan, fit_network, search_dropout

GRADE_THRESHOLDS = ("urgent", "refer", "uncertain", "possible_retinopathy")


def train_paper(
    labels: Path | str,
    table: pd.DataFrame,
    plan: TrainingPlan,
    output: Path,
    *,
    start: Path | None = None,
    trials: int = 0,
    device: Device = "auto",
    track: Track = untracked,
    watch: Callable[[list[Point]], None] = lambda curve: None,
) -> tuple[Model, FeatureDataset, list[UnreadableFileError]]:
    """Save the model as `output`, where a run that was cut short is resumed. Also returns the `val` cases."""
    task, base = plan.recipe.task, Grader(device=device)
    table = rows_for(task, table[table["split"].isin(["train", "val"])])
    require_both_classes(labels, task, table)
    require_empty_folder(output)
    weights = starting_weights(start) if task == GRADE else {}
    parts = {name: table[table["split"] == name] for name in ("train", "val")}
    (train, errors), (val, others) = (
        PictureDataset.read(task, part, base.model.card.framing, track) for part in parts.values()
    )
    if len(set(train.classes.tolist())) < 2 or not len(val.classes):
        raise LabelError(f"{labels}: too few of its pictures can be read, such as {(errors or others)[0]}")
    if trials:
        plan = replace(plan, dropout=search_dropout(plan, train, val, weights, trials, device, track))
    network, curve = fit_network(plan, train, val, weights, device, output / CHECKPOINT, track, watch)

    tensors = {
        name: (one.half() if one.is_floating_point() and task == GRADE else one).cpu()
        for name, one in network.state_dict().items()
    }
    file, card = WeightsFile.holding(NETWORK, tensors), replace(plan.card, gates=base.method)
    network_card = replace(base.model.card, network=card)
    base = Grader(replace(base.model, card=network_card, network=file), device=device)
    cases, unread = FeatureDataset.read(labels, parts["val"], base, track)
    scored = score(cases, base)
    inputs = inputs_of_many(scored)
    own = cataract_thresholds(inputs, scored) if task != GRADE else vars(choose_policy(inputs, scored))
    policy = replace(
        base.policy, **{name: own[name] for name in (GRADE_THRESHOLDS if task == GRADE else own)}
    )

    method = plan.recipe.method
    settings = {"epochs": plan.epochs, "rate": plan.rate, "batch": plan.batch, "seed": plan.seed}
    described: dict[str, float | str] = {
        **{name: float(value) for name, value in settings.items()},
        **({"dropout": plan.dropout} if plan.dropout else {}),
    }
    described |= {"prior": plan.prior} if method is Method.MFVI else {}
    heads = base.model.card.methods[base.method].heads | {task: HeadCard(described, validation(scored, task))}
    model = replace(
        base.model,
        name=output.name,
        folder=output,
        network=file,
        history=TrainingHistory(
            np.concatenate([base.model.history.learnt, train.perceptual_hashes]),
            {method: {task: curve}} if curve[1:] else {},
        ),
        card=replace(
            base.model.card,
            description=f"The recipe {plan.recipe}, behind the gates of {base.model.name}.",
            pictures=counted_by_source(table),
            default_method=method,
            methods={method: MethodCard(policy, heads)},
            sha256=base.model.card.sha256 | {NETWORK: file.sha256},
            network=card,
        ),
    )
    model.save(output)
    (output / CHECKPOINT).unlink(missing_ok=True)
    return model, cases, errors + unread


def require_both_classes(labels: Path | str, task: str, table: pd.DataFrame) -> None:
    if task == GRADE:
        require_enough(labels, table)
        return
    for split in ("train", "val"):
        for label, kind in ((1, "cataracts"), (0, "normal eyes")):
            if (count := ((table["split"] == split) & (table[task] == label)).sum()) < FEWEST:
                raise LabelError(
                    f"{labels}: it has too few {kind} in `{split}` ({count}, and {FEWEST} are needed); add "
                    "more"
                )
