"""posterior-pole train"""

import argparse
from dataclasses import replace
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.labels.splits import with_splits
from posterior_pole.labels.tables import labelled, read_labels
from posterior_pole.models.bundle import Model, require_empty_folder
from posterior_pole.models.heads import GRADE
from posterior_pole.options import DEFAULT_MODEL, Recipe

Outcome = tuple[Model, list[UnreadableFileError]]

_NETWORK = {"epochs", "rate", "batch"}
OPTIONS = {
    "--from-backbone": {"from_backbone", "prior", "estimator"},
    Recipe.HEADS: {"model", "method", "prior", "dropout", "epochs", "rate"},
    Recipe.DENSENET_MC_DROPOUT: {*_NETWORK, "start", "dropout", "search"},
    Recipe.DENSENET_MFVI: {*_NETWORK, "start", "estimator"},
    Recipe.DENSENET_DETERMINISTIC: {*_NETWORK, "start"},
    Recipe.CATARACT_CNN: _NETWORK,
    Recipe.CATARACT_BCNN: {*_NETWORK, "prior", "estimator"},
}


def run(arguments: argparse.Namespace) -> int:
    recipe = Recipe(arguments.recipe)
    afresh = recipe is Recipe.HEADS and arguments.from_backbone
    given = {
        name: value
        for name in set().union(*OPTIONS.values())
        if (value := getattr(arguments, name)) is not None
    }
    for name in sorted(given.keys() - OPTIONS["--from-backbone" if afresh else recipe]):
        raise PosteriorPoleError(f"--{name.replace('_', '-')} does not apply to this recipe; leave it out")
    table = with_splits(
        labelled(read_labels(arguments.labels, arguments.pictures, arguments.source)), arguments.seed
    )
    build = _afresh if afresh else _update if recipe is Recipe.HEADS else _paper
    model, errors = build(
        arguments, table[table["split"].isin(["train", "val"])], given | {"seed": arguments.seed}
    )
    Console().print(plain(f"Saved in {arguments.output}; its default is {model.card.default_method}."))
    for error in errors:
        print_error(f"left out {error}")
    return 1 if errors else 0


def _afresh(arguments: argparse.Namespace, table: pd.DataFrame, given: dict[str, Any]) -> Outcome:
    from posterior_pole.training.heads.build import train_from_backbone
    from posterior_pole.training.heads.selection import HeadSettings

    backbone = given.pop("from_backbone")
    model, errors = train_from_backbone(
        arguments.labels, table, backbone, arguments.output, HeadSettings(**given), arguments.device, track
    )
    _print_validation(model, GRADE)
    return model, errors


def _update(arguments: argparse.Namespace, table: pd.DataFrame, given: dict[str, Any]) -> Outcome:
    from posterior_pole.evaluation.dataset import FeatureDataset
    from posterior_pole.inference.grader import Grader
    from posterior_pole.training.retrain.pipeline import retrain
    from posterior_pole.training.retrain.sample_size import sample_size
    from posterior_pole.training.retrain.update_heads import Update

    old = Grader(given.pop("model", DEFAULT_MODEL), device=arguments.device)
    sample_size(table).require_enough(arguments.labels)
    require_empty_folder(arguments.output)
    cases, errors = FeatureDataset.read(arguments.labels, table, old, track)
    model, comparison = retrain(cases, old, old, Update(**given), arguments.output, track)
    printed = Table("On held-out patients", "Old", "New", box=box.SIMPLE_HEAD)
    for row in comparison.rows:
        printed.add_row(*row)
    Console().print(
        printed, plain(f"{comparison.verdict.value}. {comparison.words}"), plain(comparison.thresholds)
    )
    return model, errors


def _paper(arguments: argparse.Namespace, table: pd.DataFrame, given: dict[str, Any]) -> Outcome:
    from posterior_pole.training.papers.pipeline import train_paper
    from posterior_pole.training.papers.trainer import PAPERS

    start, trials = given.pop("start", None), given.pop("search", 0)
    plan = replace(PAPERS[Recipe(arguments.recipe)], **given)
    model, _, errors = train_paper(
        arguments.labels,
        table,
        plan,
        arguments.output,
        start=start,
        trials=trials,
        device=arguments.device,
        track=track,
    )
    _print_validation(model, plan.recipe.task)
    return model, errors


def _print_validation(model: Model, task: str) -> None:
    scores = {method: card.heads[task].validation for method, card in model.card.methods.items()}
    table = Table(
        "on val", *(name.replace("_", " ") for name in scores[model.card.default_method]), box=box.SIMPLE_HEAD
    )
    for method, values in scores.items():
        table.add_row(method, *("-" if value is None else f"{value:.3g}" for value in values.values()))
    Console().print(table)
