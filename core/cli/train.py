"""posterior-pole train"""

import argparse

from rich import box
from rich.console import Console
from rich.table import Table

from posterior_pole.cli.terminal import complain, plain, track
from posterior_pole.models.heads import GRADE
from posterior_pole.training.recipe import train_from_backbone
from posterior_pole.training.selection import Settings


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(arguments.cataract_prior, arguments.estimator, arguments.seed)
    model, errors = train_from_backbone(
        arguments.labels,
        arguments.from_backbone,
        arguments.output,
        settings,
        arguments.device,
        track,
        arguments.pictures,
    )
    scores = {method: card.heads[GRADE].validation for method, card in model.card.methods.items()}
    names = [name.replace("_", " ") for name in scores[model.card.default_method]]
    table = Table("on val", *names, box=box.SIMPLE_HEAD)
    for method, values in scores.items():
        table.add_row(method, *("-" if value is None else f"{value:.3f}" for value in values.values()))
    Console().print(table, plain(f"Saved in {arguments.output}; its default is {model.card.default_method}."))
    for error in errors:
        complain(f"left out {error}")
    return 1 if errors else 0
