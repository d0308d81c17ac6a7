"""Build a model from another by updating its heads, with thresholds from cross-validation."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from torch import Tensor

from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import auc
from posterior_pole.evaluation.predictions import score, score_with, unseen_patients
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.predictor import ModelPredictor
from posterior_pole.models.bundle import Model, pack_heads
from posterior_pole.models.card import GRADE, HEADS, HeadCard, MethodCard
from posterior_pole.models.head_layers import BayesianLinear
from posterior_pole.models.heads import Head
from posterior_pole.models.history import Curves, Point, TrainingHistory
from posterior_pole.options import Method
from posterior_pole.progress import Track
from posterior_pole.referral.policy import Policy
from posterior_pole.training.heads.build import counted_by_source, validation
from posterior_pole.training.heads.optimise import curve_point
from posterior_pole.training.retrain.comparison import MAX_AUC_LOSS, MIN_AUC, Scored, TrainingNotes
from posterior_pole.training.retrain.splits import Splits
from posterior_pole.training.retrain.transfer_thresholds import (
    THRESHOLDS,
    transfer_thresholds,
    with_guarantee,
)
from posterior_pole.training.retrain.update_heads import (
    Update,
    choose_widening,
    folds,
    standardised,
    update_head,
)
from posterior_pole.training.sample_size import retrainable_tasks

Watch = Callable[[list[Point]], None]


def update_model(
    splits: Splits, base: Model, old: FeatureGrader, update: Update, output: Path, track: Track, watch: Watch
) -> tuple[Model, TrainingNotes]:
    """Retrained heads start from `base`. The other heads and the thresholds come from `old`."""
    method = Method(update.method or old.method)
    candidates = [task for task in retrainable_tasks(splits.train.table) if task in base.card.tasks]
    widenings = {
        task: choose_widening(base, task, splits.train, update)
        for task in track(candidates, total=len(candidates), description="Choosing priors")
    }
    policy, notes = _cross_validate(splits.train, base, old, method, update, widenings, track)
    widenings = {task: widenings[task] for task in candidates if task not in notes.rejected_tasks}

    heads = {each: dict(old.model.heads[each]) for each in Method}
    curves: Curves = {each: {task: [] for task in widenings} for each in Method}

    def record(
        curve: list[Point], sets: dict[str, tuple[Tensor, Tensor]], layer: BayesianLinear, step: int
    ) -> None:
        curve.append(curve_point(layer, step, sets))
        watch(curves[method][candidates[0]])

    for task in track(widenings, total=len(widenings), description="Fitting heads"):
        sets = {"train": standardised(base, splits.train, task), "val": standardised(base, splits.val, task)}
        for each in Method:
            on_step = partial(record, curves[each][task], sets)
            heads[each][task] = update_head(base, each, task, splits.train, update, widenings[task], on_step)

    thresholds = {name: getattr(policy, name) for name in THRESHOLDS}
    methods = {
        each: MethodCard(
            replace(_policy_for(each, old), **thresholds),
            card.heads | _head_cards(each, heads[each], base, update, widenings, splits.val),
        )
        for each, card in old.model.card.methods.items()
    }
    card = replace(
        base.card,
        description=f"{base.title}, with its heads updated on other cases.",
        pictures=counted_by_source(splits.table),
        default_method=method,
        methods=methods,
        sha256=base.card.sha256 | {HEADS: pack_heads(base.space, heads).sha256},
    )
    learnt = np.concatenate([base.history.learnt, old.model.history.learnt, splits.train.perceptual_hashes])
    history = TrainingHistory(learnt, curves)
    return replace(base, name=output.name, folder=output, card=card, heads=heads, history=history), notes


def _cross_validate(
    train: FeatureDataset,
    base: Model,
    old: FeatureGrader,
    method: Method,
    update: Update,
    widenings: dict[str, float],
    track: Track,
) -> tuple[Policy, TrainingNotes]:
    """Choose the heads to keep and the thresholds, from scores of patients that each fold has not seen."""
    held_out = folds(train, update.seed)
    fitted = [
        {
            task: update_head(base, method, task, train.where(~rows), update, widenings[task])
            for task in widenings
        }
        for rows in track(held_out, total=len(held_out), description="Cross-validating")
    ]

    def out_of_fold(tasks: tuple[str, ...]) -> pd.DataFrame:
        parts = []
        for rows, heads in zip(held_out, fitted, strict=True):
            mixed = {**old.model.heads[method], **{task: heads[task] for task in tasks}}
            predictor = ModelPredictor.of(base, method, mixed)
            parts.append(score_with(train.where(rows), predictor))
        return pd.concat(parts).loc[train.table.index]

    tasks = tuple(widenings)
    before, after = score(train, old), out_of_fold(tasks)
    # The verdict rests on the first head alone, so the others must earn their place here.
    if rejected := tuple(task for task in tasks[1:] if not _ranks_as_well(task, before, after)):
        tasks = tuple(task for task in tasks if task not in rejected)
        after = out_of_fold(tasks)
    policy = transfer_thresholds(Scored(before, _policy_for(method, old)), after, tasks)
    if GRADE not in tasks:
        return policy, TrainingNotes(rejected_tasks=rejected)
    policy, guarantee = with_guarantee(after.loc[unseen_patients(train, base.history).table.index], policy)
    return policy, TrainingNotes(guarantee, rejected)


def _ranks_as_well(task: str, before: pd.DataFrame, after: pd.DataFrame) -> bool:
    old, new = (auc(table[task], table[f"p_{task}"]) or 0 for table in (before, after))
    return old > 0.5 and new >= max(MIN_AUC, old - MAX_AUC_LOSS)


def _policy_for(method: Method, old: FeatureGrader) -> Policy:
    """Return the old thresholds, but keep the method's own on damage and on the spread of draws."""
    own = old.model.card.methods[method].policy
    policy = replace(old.policy, too_damaged=own.too_damaged)
    if method is old.method or policy.measure == "entropy":
        return policy
    return replace(policy, measure=own.measure, uncertain=own.uncertain)


def _head_cards(
    method: Method,
    heads: Mapping[str, Head],
    base: Model,
    update: Update,
    widenings: dict[str, float],
    val: FeatureDataset,
) -> dict[str, HeadCard]:
    scored, cards = score_with(val, ModelPredictor.of(base, method, heads)), {}
    for task, widening in widenings.items():
        settings: dict[str, float | str] = {
            "prior": update.prior if heads[task].scale.any() else "normal",
            "prior_scale": round(widening * float(base.heads[Method.MFVI][task].scale.mean()), 5),
        }
        if heads[task].dropout:
            settings["dropout"] = round(float(heads[task].dropout), 3)
        cards[task] = HeadCard(settings, validation(scored, task))
    return cards
