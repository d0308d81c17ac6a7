"""Run `posterior-pole train`, which builds a model from a label table."""

import argparse
from typing import Any

import pandas as pd
from rich.console import Console

from posterior_pole.cli.tables import print_table, read_and_describe
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.errors import PosteriorPoleError, UnreadableFileError
from posterior_pole.inference.grader import Grader
from posterior_pole.labels.splits import rows_to_train_on
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.options import DEFAULT_MODEL, Recipe
from posterior_pole.reporting.parts import format_number
from posterior_pole.training.retrain.pipeline import TrainingData, retrain
from posterior_pole.training.retrain.wording import describe_comparison

Outcome = tuple[Model, list[UnreadableFileError]]

_NETWORK = {"model", "epochs", "minutes", "rate", "batch"}
OPTIONS = {
    "--from-backbone": {"from_backbone", "cataract_scores", "prior", "estimator"},
    Recipe.HEADS: {"model", "method", "prior", "dropout", "epochs", "rate"},
    Recipe.DENSENET_MC_DROPOUT: {*_NETWORK, "start", "draws", "dropout", "search"},
    Recipe.DENSENET_MFVI: {*_NETWORK, "start", "draws", "estimator"},
    Recipe.DENSENET_DETERMINISTIC: {*_NETWORK, "start"},
    Recipe.CATARACT_CNN: _NETWORK,
    Recipe.CATARACT_BCNN: {*_NETWORK, "draws", "prior", "estimator"},
}


def run(arguments: argparse.Namespace) -> int:
    recipe = Recipe(arguments.recipe)
    from_backbone = recipe is Recipe.HEADS and arguments.from_backbone
    settings = {
        name: value
        for name in set().union(*OPTIONS.values())
        if (value := getattr(arguments, name)) is not None
    }
    if unused := settings.keys() - OPTIONS["--from-backbone" if from_backbone else recipe]:
        raise PosteriorPoleError(
            f"--{min(unused).replace('_', '-')} does not apply to this recipe; leave it out"
        )
    table = rows_to_train_on(read_and_describe(arguments)[0], arguments.seed)
    build = _build_on_backbone if from_backbone else _retrain
    model, errors = build(arguments, table, settings | {"seed": arguments.seed})
    Console().print(plain(f"Saved in {arguments.output}. Its default method is {model.card.default_method}."))
    for error in errors:
        print_error(f"left out {error}")
    return 1 if errors else 0


def _build_on_backbone(
    arguments: argparse.Namespace, table: pd.DataFrame, settings: dict[str, Any]
) -> Outcome:
    from posterior_pole.training.heads.build import train_from_backbone
    from posterior_pole.training.heads.selection import HeadSettings

    backbone, scores = settings.pop("from_backbone"), settings.pop("cataract_scores", None)
    model, errors = train_from_backbone(
        arguments.labels,
        table,
        backbone,
        arguments.output,
        HeadSettings(**settings),
        arguments.device,
        track,
        scores,
    )
    _print_validation(model)
    return model, errors


def _retrain(arguments: argparse.Namespace, table: pd.DataFrame, settings: dict[str, Any]) -> Outcome:
    old = Grader(settings.pop("model", DEFAULT_MODEL), device=arguments.device)
    data = TrainingData.to_read(arguments.labels, table, old, track)
    model, comparison, errors = retrain(
        data, Recipe(arguments.recipe), settings, old, arguments.output, device=arguments.device, track=track
    )
    text = describe_comparison(comparison)
    print_table(text.header, text.rows)
    Console().print(plain(f"{text.headline}. {text.explanation} {text.basis} {text.thresholds}"))
    return model, errors


def _print_validation(model: Model) -> None:
    scores = {method: card.heads[GRADE].validation for method, card in model.card.methods.items()}
    print_table(
        ["On the validation set", *(name.replace("_", " ") for name in scores[model.card.default_method])],
        [
            [method, *(format_number(value, ".3g") for value in values.values())]
            for method, values in scores.items()
        ],
    )
