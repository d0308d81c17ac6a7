"""The recipe `heads`, from a model: update it on `train`, and compare it with the old one on `val`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.errors import ModelError
from posterior_pole.evaluation.cases import Cases
from posterior_pole.evaluation.scoring import numbered, score, score_with, unlearnt
from posterior_pole.inference.assessor import Assessor
from posterior_pole.inference.predictor import Predictor
from posterior_pole.models.bundle import HEADS, Model, pack_heads
from posterior_pole.models.card import HeadCard, MethodCard
from posterior_pole.models.heads import Head
from posterior_pole.models.history import Curves, History, Point
from posterior_pole.models.layers import BayesianLinear
from posterior_pole.options import Method
from posterior_pole.progress import Track, untracked
from posterior_pole.training.census import census
from posterior_pole.training.comparing import Comparison, compare
from posterior_pole.training.fitting import curve_point
from posterior_pole.training.recipe import counted_by_source, validation
from posterior_pole.training.refitting import THRESHOLDS, refit_policy
from posterior_pole.training.updating import Update, choose_widening, folds, standardised, update_head


def retrain(
    cases: Cases,
    start: Assessor,
    old: Assessor,
    update: Update,
    output: Path,
    track: Track = untracked,
    watch: Callable[[list[Point]], None] = lambda curve: None,
) -> tuple[Model, Comparison]:
    """`start` gives the prior, and `old` is the one to beat. Both results are saved in `output`."""
    base, method = start.model, Method(update.method or start.method)
    if base.network:
        raise ModelError(
            f"{base.name}: it is a paper's network, which has no heads to update; name another model"
        )
    cases = numbered(cases)
    counted = census(cases.table)
    counted.require_enough("The readable pictures")
    tasks, train, val = counted.tasks, cases.split("train"), unlearnt(cases.split("val"), old.model)

    heads = {one: dict(base.heads[one]) for one in Method}
    curves: Curves = {one: {} for one in Method}
    widenings = {}
    for task in track(tasks, total=len(tasks), description="Fitting heads"):
        widenings[task] = choose_widening(base, task, train, update)
        sets = {"train": standardised(base, train, task), "val": standardised(base, val, task)}
        for one in Method:
            curve = curves[one][task] = []

            def note(layer: BayesianLinear, step: int) -> None:
                curve.append(curve_point(layer, step, sets))  # noqa: B023  It is called within this turn.
                watch(curves[method].get(tasks[0], []))

            heads[one][task] = update_head(base, one, task, train, update, widenings[task], note)

    def unseen(out: NDArray[np.bool_]) -> pd.DataFrame:
        rest = train.where(~out)
        fitted = {task: update_head(base, method, task, rest, update, widenings[task]) for task in tasks}
        return score_with(train.where(out), Predictor(base.space, heads[method] | fitted))

    parts = list(folds(train, update.seed))
    answers = pd.concat(
        map(unseen, track(parts, total=len(parts), description="Setting thresholds"))
    ).sort_index()
    policy, promise = refit_policy(old.policy, score(train, old), answers, tasks)

    held_out = {one: score_with(val, Predictor(base.space, heads[one])) for one in Method}
    moved = {name: getattr(policy, name) for name in THRESHOLDS}
    methods = {
        one: MethodCard(
            policy if one is old.method else replace(card.policy, **moved),
            card.heads
            | {
                task: _head_card(heads[one][task], base, task, update, widenings[task], held_out[one])
                for task in tasks
            },
        )
        for one, card in base.card.methods.items()
    }
    card = replace(
        base.card,
        description=f"{base.name}@{base.version}, with its heads updated on other cases.",
        pictures=counted_by_source(cases.table),
        default_method=method,
        methods=methods,
        sha256=base.card.sha256 | {HEADS: pack_heads(base.space, heads).sha256},
    )
    history = History(np.concatenate([base.history.learnt, train.likenesses]), curves)
    model = Model(output.name, card, base.trunk, base.space, heads, history, output)
    comparison = compare(
        old.name, (score(val, old), old.policy), (held_out[method], methods[method].policy), tasks[0], promise
    )
    model.save(output)
    comparison.save(output)
    return model, comparison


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
