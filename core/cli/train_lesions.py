"""Run `posterior-pole train-lesions`, which trains the network that outlines lesions."""

import argparse

from rich.console import Console

from posterior_pole.cli.tables import print_table
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.labels.splits import rows_to_train_on
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.bundle import require_empty_folder
from posterior_pole.reporting.parts import format_number
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.pipeline import Pictures, Training, in_steps, starting_network


def run(arguments: argparse.Namespace) -> int:
    require_empty_folder(arguments.output)
    table = rows_to_train_on(read_labels(arguments.labels), arguments.seed)
    network = starting_network(arguments.start, arguments.seed)
    pictures = Pictures.read(arguments.masks, table, arguments.seed)
    for error in pictures.errors:
        print_error(f"left out {error}")
    training = Training(network, pictures, arguments.seed, choose_device(arguments.device))
    model = training.run(in_steps(arguments.steps, track))
    model.save(arguments.output)
    print_table(
        ["On the held-out masks", "Pixel average precision"],
        [
            [LESIONS[kind], format_number(value, ".3f")]
            for kind, value in model.card.held_out_precision.items()
        ],
    )
    Console().print(plain(f"Saved in {arguments.output}."))
    return 1 if pictures.errors else 0
