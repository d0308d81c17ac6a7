"""Run `posterior-pole train-anatomy`, which trains the network that finds the disc and the fovea."""

import argparse

from rich.console import Console

from posterior_pole.anatomy.card import load_network
from posterior_pole.cli.tables import print_table
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.errors import PosteriorPoleError
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.labels.splits import with_splits
from posterior_pole.labels.tables import read_labels
from posterior_pole.training.anatomy.examples import read_examples, rows_to_learn_from
from posterior_pole.training.anatomy.pipeline import Settings, train_anatomy


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise PosteriorPoleError(f"{output}: it already holds something; give a new or empty folder")
    if arguments.start:
        load_network(arguments.start)  # A wrong folder is refused before the pictures are read.
    table = with_splits(read_labels(arguments.labels), arguments.seed)
    table = rows_to_learn_from(table, arguments.landmarks, arguments.most, arguments.seed)
    examples, table, errors = read_examples(table, choose_device(arguments.device), track)
    for error in errors:
        print_error(f"left out {error}")
    settings = Settings(arguments.minutes, arguments.rounds, arguments.batch, arguments.seed, arguments.start)
    card = train_anatomy(examples, table, output, settings, track)
    print_table(
        ["On the validation set", "Share"],
        [[name.replace("_", " "), f"{share:.1%}"] for name, share in card.validation.items()],
    )
    Console().print(plain(f"Saved in {output}."))
    return 1 if errors else 0
