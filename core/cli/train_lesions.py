"""Run `posterior-pole train-lesions`, which trains the network that outlines lesions."""

import argparse

from rich.console import Console

from posterior_pole.cli.tables import print_table
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.labels.splits import rows_to_train_on
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.bundle import require_empty_folder
from posterior_pole.models.lesions.bundle import LesionModel
from posterior_pole.reporting.parts import format_number
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.pipeline import Pictures, resumed_network, starting_network, train
from posterior_pole.training.lesions.schedule import in_minutes, in_steps


def run(arguments: argparse.Namespace) -> int:
    require_empty_folder(arguments.output)
    schedule = in_minutes(arguments.minutes, track) if arguments.minutes else in_steps(arguments.steps, track)
    table = rows_to_train_on(read_labels(arguments.labels), arguments.seed)
    if arguments.resume:
        earlier = LesionModel.load(arguments.resume)
        network, steps = resumed_network(earlier), earlier.card.steps
    else:
        network, steps = starting_network(arguments.start, arguments.seed), 0
    pictures = Pictures.read(arguments.masks, table, arguments.seed)
    for error in pictures.errors:
        print_error(f"left out {error}")
    model = train(network, pictures, schedule, arguments.seed, arguments.device, steps)
    model.save(arguments.output)
    sources = model.card.held_out.pixel_average_precision
    print_table(
        ["Pixel average precision on held-out masks", *sources],
        [
            [label, *(format_number(kinds[kind], ".3f") for kinds in sources.values())]
            for kind, label in LESIONS.items()
        ],
    )
    Console().print(plain(f"Saved in {arguments.output}."))
    return 1 if pictures.errors else 0
