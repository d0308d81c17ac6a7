"""Run `posterior-pole quantise`, which gives a model the int8 copy of its trunk."""

import argparse
from pathlib import Path

from rich.console import Console

from posterior_pole.cli.tables import read_and_describe
from posterior_pole.cli.terminal import plain, print_error, track
from posterior_pole.disk import write_atomically
from posterior_pole.errors import LabelError, ModelError
from posterior_pole.labels.splits import with_splits
from posterior_pole.models.bundle import Model, require_writable, writing
from posterior_pole.models.int8_trunk import INT8_TRUNK
from posterior_pole.training.quantisation.pipeline import FEWEST_FILES, MOST_FILES, quantise, read_pictures


def run(arguments: argparse.Namespace) -> int:
    folder: Path = arguments.model
    model = Model.load(folder)
    if (path := folder / INT8_TRUNK).exists():
        raise ModelError(f"{path}: it exists already; delete it first, to make a new one")
    require_writable(folder)
    table = with_splits(read_and_describe(arguments)[0], arguments.seed)
    files = list(table.loc[table["split"] == "train", "file"])
    pictures, errors = read_pictures(files, model.card.framing, arguments.seed, track)
    for error in errors:
        print_error(f"left out {error}")
    if (readable := min(len(files), MOST_FILES) - len(errors)) < FEWEST_FILES:
        raise LabelError(
            f"{arguments.labels}: only {readable} training pictures can be read; "
            f"give at least {FEWEST_FILES}, or a rare lesion may lie outside the ranges that they set"
        )
    int8 = quantise(model, pictures, arguments.seed, track)
    with writing(folder):
        write_atomically(path, int8.pack().content)
    Console().print(plain(f"Saved {path}. Run `posterior-pole evaluate` again, since answers move a little."))
    return 1 if errors else 0
