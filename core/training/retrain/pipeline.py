"""The recipe `heads`, from a model: update it on `train`, and compare it with the old one on `val`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from posterior_pole.errors import ModelError
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.metrics import auc
from posterior_pole.evaluation.predictions import numbered, score, score_with, unseen_patients
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.head_predictor import HeadPredictor
from posterior_pole.models.bundle import HEADS, Model, pack_heads
from posterior_pole.models.card import HeadCard, MethodCard
from posterior_pole.models.head_layers import BayesianLinear
from posterior_pole.models.heads import Head
from posterior_pole.models.history import Point, TrainingHistory
from posterior_pole.options import Method
from posterior_pole.progress import Track, untracked
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS
from posterior_pole.training.heads.build import counted_by_source, validation
from posterior_pole.training.heads.optimise import curve_point
from posterior_pole.training.retrain.comparison import LEAST_AUC, MOST_AUC_LOST, Comparison, compare
from posterior_pole.training.retrain.sample_size import sample_size
from posterior_pole.training.retrain.transfer_thresholds import THRESHOLDS, refit_policy
from posterior_pole.training.retrain.update_heads import (
    Update,
    choose_widening,
    folds,
    standardised,
    update_head,
)


def retrain(
    cases: FeatureDataset,
    start: FeatureGrader,
    old: FeatureGrader,
    update: Update,
    output: Path,
    track: Track = untracked,
    watch: Callable[[list[Point]], None] = lambda curve: None,
) -> tuple[Model, Comparison]:
    """`start` gives the prior, and `old` the other heads and the figures to beat. It is saved as `output`."""
    base, method = start.model, Method(update.method or start.method)
    if base.network:
        raise ModelError(
            f"{base.name}: it is a paper's network, which has no heads to update; name another model"
        )
    cases = numbered(cases)
    counted = sample_size(cases.table)
    counted.require_enough("The readable pictures")
    train = cases.split("train")
    history = TrainingHistory(
        np.concatenate([old.model.history.learnt, train.perceptual_hashes]), {one: {} for one in Method}
    )
    val, heads = (
        unseen_patients(cases.split("val"), history),
        {one: dict(old.model.heads[one]) for one in Method},
    )

    tried = track(counted.tasks, total=len(counted.tasks), description="Choosing priors")
    widenings = {task: choose_widening(base, task, train, update) for task in tried}
    tasks, policy, promise = _cross_validate(train, base, old, method, update, widenings, track)

    for task in track(tasks, total=len(tasks), description="Fitting heads"):
        sets = {"train": standardised(base, train, task), "val": standardised(base, val, task)}
        for one in Method:
            curve = history.curves[one][task] = []

            def note(layer: BayesianLinear, step: int) -> None:
                curve.append(curve_point(layer, step, sets))  # noqa: B023  It is called within this turn.
                watch(history.curves[method].get(tasks[0], []))

            heads[one][task] = update_head(base, one, task, train, update, widenings[task], note)

    held_out = {one: score_with(val, HeadPredictor(base.space, heads[one])) for one in Method}
    moved = {name: getattr(policy, name) for name in THRESHOLDS}
    methods = {
        one: MethodCard(
            replace(_policy_for(one, old), **moved),
            card.heads
            | {
                task: _head_card(heads[one][task], base, task, update, widenings[task], held_out[one])
                for task in tasks
            },
        )
        for one, card in old.model.card.methods.items()
    }
    card = replace(
        base.card,
        description=f"{base.title}, with its heads updated on other cases.",
        pictures=counted_by_source(cases.table),
        default_method=method,
        methods=methods,
        sha256=base.card.sha256 | {HEADS: pack_heads(base.space, heads).sha256},
    )
    model = Model(output.name, card, base.trunk, base.space, heads, history, output)
    # Against the first model too, so that misses cannot creep up from one retraining to the next.
    first = (score(val, start), start.policy) if start.key != old.key else None
    comparison = compare(
        old.name, (score(val, old), old.policy), (held_out[method], policy), tasks, promise, first
    )
    model.save(output)
    comparison.save(output)
    return model, comparison


def _cross_validate(
    train: FeatureDataset,
    base: Model,
    old: FeatureGrader,
    method: Method,
    update: Update,
    widenings: dict[str, float],
    track: Track,
) -> tuple[tuple[str, ...], Policy, str]:
    """The heads worth keeping, thresholds set on cases that they had not seen, and what those promise."""
    tried, parts = tuple(widenings), list(folds(train, update.seed))
    fitted = [
        {task: update_head(base, method, task, train.where(~out), update, widenings[task]) for task in tried}
        for out in track(parts, total=len(parts), description="Cross-validating")
    ]

    def unseen(tasks: tuple[str, ...]) -> pd.DataFrame:
        heads = ({**old.model.heads[method], **{task: some[task] for task in tasks}} for some in fitted)
        return pd.concat(
            score_with(train.where(out), HeadPredictor(base.space, one))
            for out, one in zip(parts, heads, strict=True)
        ).sort_index()

    before, after = score(train, old), unseen(tried)
    tasks = tuple(task for task in tried if task == tried[0] or _holds_up(task, before, after))
    policy, promise = refit_policy(
        _policy_for(method, old), before, after if tasks == tried else unseen(tasks), tasks
    )
    if dropped := [FINDINGS[task].lower() for task in tried if task not in tasks]:
        promise += f" The labels did not improve {', '.join(dropped)}, so that stays as it was."
    return tasks, policy, promise


def _holds_up(task: str, before: pd.DataFrame, after: pd.DataFrame) -> bool:
    """The verdict does not rest on a lesser head, so it is kept only if cross-validation bears it out."""
    old, new = (auc(table[task], table[f"p_{task}"]) or 0 for table in (before, after))
    return old > 0.5 and new >= max(LEAST_AUC, old - MOST_AUC_LOST)


def _policy_for(method: Method, old: FeatureGrader) -> Policy:
    """The clinic's thresholds carry over; but under another method the draws' spread has another scale."""
    if method is old.method or old.policy.measure == "entropy":
        return old.policy
    own = old.model.card.methods[method].policy
    return replace(old.policy, measure=own.measure, uncertain=own.uncertain)


def _head_card(
    head: Head, base: Model, task: str, update: Update, widening: float, held_out: pd.DataFrame
) -> HeadCard:
    scale = round(widening * float(base.heads[Method.MFVI][task].scale.mean()), 5)
    settings: dict[str, float | str] = {
        "prior": update.prior if head.scale.any() else "normal",
        "prior_scale": scale,
    }
    return HeadCard(
        settings | ({"dropout": round(float(head.dropout), 3)} if head.dropout else {}),
        validation(held_out, task),
    )
