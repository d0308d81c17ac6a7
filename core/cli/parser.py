"""Define the commands and their options."""

import argparse
import re
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import get_args

import posterior_pole
from posterior_pole.options import (
    DEFAULT_DRAWS,
    DEFAULT_MODEL,
    MAX_DRAWS,
    NOISY_PICTURES,
    Device,
    Estimator,
    ExportFormat,
    Method,
    PriorName,
    Recipe,
)
from posterior_pole.terms import NOTICE


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="posterior-pole",
        description="Screen fundus photographs for diabetic retinopathy and cataract, with uncertainty.",
        epilog=NOTICE,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True)

    dashboard = commands.add_parser("dashboard", help="open the dashboard (the default)")
    demo = commands.add_parser("demo", help="show a room why uncertainty matters, without the clinic's cases")
    demo.add_argument("--folder", type=Path, help="a folder of your own photographs to offer too")
    for server in (dashboard, demo):
        server.add_argument(
            "--port", type=_whole_number(1, 65535), metavar="N", help="default: the first free from 8501"
        )
        server.add_argument(
            "--host", default="127.0.0.1", metavar="H", help="the address to listen on; default: %(default)s"
        )
        server.add_argument(
            "--name",
            action="append",
            default=[],
            type=_host_name,
            help="the host name that browsers use to reach it through a proxy",
        )

    export = commands.add_parser(
        "export",
        help="write results as files for other systems",
        epilog="Exits with 0 when every visit was written, 1 when some were not, and 2 on a usage error.",
    )
    export.add_argument("--format", required=True, choices=[chosen.value for chosen in ExportFormat])
    export.add_argument(
        "--output", required=True, type=Path, metavar="PATH", help="a file for csv, and otherwise a folder"
    )
    export.add_argument(
        "--since",
        type=_day,
        metavar="DATE",
        help="only the visits signed or amended from this day on; for csv, those photographed",
    )
    export.add_argument("--posteriors", action="store_true", help="add the model's posteriors to each letter")

    backup = commands.add_parser("backup", help="copy the cases, also while the dashboard runs")
    backup.add_argument("folder", type=Path, metavar="FOLDER", help="a new or empty folder")

    grade = commands.add_parser(
        "grade",
        help="grade files and folders",
        epilog="Exits with 0 when every file was read, 1 when some were not, and 2 on a usage error.",
    )
    grade.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a photograph, or a folder to search"
    )
    grade.add_argument("--output", type=Path, metavar="FILE.csv", help="write a row per file")
    grade.add_argument(
        "--maps", type=Path, metavar="FOLDER", help="write each photograph with its lesions outlined"
    )
    grade.add_argument(
        "--method", choices=[method.value for method in Method], help="default: the model's best"
    )
    grade.add_argument(
        "--default-thresholds", action="store_true", help="ignore the thresholds applied in the dashboard"
    )
    grade.add_argument(
        "--keep-dust",
        action="store_true",
        help="do not learn each camera's dust from the files and leave it out",
    )
    grade.add_argument(
        "--compile", action="store_true", help="compile the network on CUDA, for a very long job"
    )

    importing = commands.add_parser(
        "import", help="store and grade photographs for the dashboard, running or not", epilog=grade.epilog
    )
    importing.set_defaults(command="importing")  # No module can be called `import`.
    importing.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a photograph, a zip, or a folder to search"
    )
    importing.add_argument(
        "--watch", action="store_true", help="keep taking the files that appear in these folders"
    )
    importing.add_argument(
        "--skip-existing", action="store_true", help="with --watch, leave out what is there the first time"
    )

    evaluate = commands.add_parser(
        "evaluate", help="score a model against labels, as JSON and an HTML report"
    )
    evaluate.add_argument(
        "labels", type=Path, metavar="LABELS", help="a CSV file, a workbook, or a folder per class"
    )
    evaluate.add_argument(
        "--split", type=str.lower, metavar="NAME", help="a data split, or all; default: all but train"
    )
    evaluate.add_argument(
        "--output", type=Path, default=Path("evidence"), metavar="FOLDER", help="default: %(default)s"
    )
    evaluate.add_argument(
        "--noise",
        type=_whole_number(0, 10**6),
        default=NOISY_PICTURES,
        metavar="N",
        help="how many photographs to add noise to; default: %(default)s",
    )
    evaluate.add_argument(
        "--damage",
        type=_whole_number(0, 10**6),
        default=0,
        metavar="N",
        help="how many photographs to grade damaged copies of; default: none",
    )
    evaluate.add_argument(
        "--lesions", type=Path, metavar="FOLDER", help="photographs with lesion masks, to score heat maps on"
    )
    evaluate.add_argument(
        "--keep", action="store_true", help="store the predictions in the model's folder, for the dashboard"
    )

    default_models = {grade: f"the dashboard's active model, or {DEFAULT_MODEL}", evaluate: DEFAULT_MODEL}
    for command, default_model in default_models.items():
        command.add_argument(
            "--model",
            metavar="NAME|FOLDER",
            help=f"default: {default_model}",
        )
        command.add_argument(
            "--draws",
            type=_whole_number(2, MAX_DRAWS),
            metavar="N",
            help=f"default: {DEFAULT_DRAWS}, or 20 for a paper's DenseNet",
        )

    train = commands.add_parser("train", help="build a model from a label table")
    train.add_argument("labels", type=Path, metavar="LABELS.csv")
    train.add_argument("--recipe", required=True, choices=[recipe.value for recipe in Recipe])
    train.add_argument("--output", required=True, type=Path, metavar="FOLDER", help="a new or empty folder")
    tuning = train.add_argument_group("settings of some recipes; each recipe has its own defaults")
    tuning.add_argument("--model", metavar="NAME|FOLDER", help="the model to update, or whose gates to use")
    tuning.add_argument(
        "--from-backbone",
        type=Path,
        metavar="FILE",
        help="build the heads afresh on a fine-tuned DenseNet-121",
    )
    tuning.add_argument(
        "--cataract-scores",
        type=Path,
        metavar="SCORES.csv",
        help="with --from-backbone, a table with the column cataract_score, to fit severity on",
    )
    tuning.add_argument(
        "--start", type=Path, metavar="FILE|FOLDER", help="DenseNet-121 weights to start from, not ImageNet's"
    )
    tuning.add_argument("--method", type=Method, choices=list(Method), help="the new model's default method")
    tuning.add_argument("--prior", "--cataract-prior", choices=get_args(PriorName))
    tuning.add_argument("--estimator", choices=get_args(Estimator))
    tuning.add_argument("--dropout", type=_number(0.01, 0.9), metavar="RATE")
    tuning.add_argument("--search", type=_whole_number(2, 1000), metavar="N", help="try N dropout rates")
    tuning.add_argument("--epochs", type=_number(0, 10_000), metavar="N")
    tuning.add_argument(
        "--minutes",
        type=_number(0, 10**6),
        metavar="N",
        help="stop with the epoch in which this time runs out",
    )
    tuning.add_argument("--rate", type=_number(1e-9, 1), metavar="RATE", help="the learning rate")
    tuning.add_argument("--batch", type=_whole_number(2, 4096), metavar="N")
    tuning.add_argument(
        "--draws",
        type=_whole_number(2, MAX_DRAWS),
        metavar="N",
        help="the draws with which a paper's network is scored on the validation set",
    )
    train.add_argument("--seed", type=_whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0")

    anatomy = commands.add_parser("train-anatomy", help="train the network that finds the disc and the fovea")
    anatomy.add_argument("labels", type=Path, metavar="LABELS.csv")
    anatomy.add_argument("landmarks", type=Path, metavar="LANDMARKS.csv")
    anatomy.add_argument("--output", required=True, type=Path, metavar="FOLDER", help="a new or empty folder")
    anatomy.add_argument("--start", type=Path, metavar="FOLDER", help="a network to go on training")
    anatomy.add_argument("--most", type=_whole_number(1, 10**9), metavar="N", help="N pictures a source")
    anatomy.add_argument("--minutes", type=_number(0.01, 10**5), default=30, metavar="N", help="default: 30")
    anatomy.add_argument("--rounds", type=_whole_number(1, 100), default=3, metavar="N", help="default: 3")
    anatomy.add_argument("--batch", type=_whole_number(2, 4096), default=32, metavar="N", help="default: 32")
    anatomy.add_argument(
        "--seed", type=_whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0"
    )

    lesions = commands.add_parser("train-lesions", help="train the network that outlines lesions")
    lesions.add_argument("labels", type=Path, metavar="LABELS.csv")
    lesions.add_argument("masks", type=Path, metavar="MASKS", help="a folder of photographs with their masks")
    lesions.add_argument("--output", required=True, type=Path, metavar="FOLDER", help="a new or empty folder")
    origin = lesions.add_mutually_exclusive_group()
    origin.add_argument(
        "--start", type=Path, metavar="FILE|FOLDER", help="ResNet-18 weights to start from, not ImageNet's"
    )
    origin.add_argument("--resume", type=Path, metavar="FOLDER", help="a lesion model to train further")
    length = lesions.add_mutually_exclusive_group()
    length.add_argument(
        "--steps", type=_whole_number(3, 10**7), default=2_000, metavar="N", help="default: %(default)s"
    )
    length.add_argument("--minutes", type=_number(1, 100_000), metavar="N", help="train for this long")
    lesions.add_argument(
        "--seed", type=_whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0"
    )

    quantise = commands.add_parser("quantise", help="give a model a quicker, int8 copy of its trunk")
    quantise.add_argument("labels", type=Path, metavar="LABELS.csv")
    quantise.add_argument("--model", required=True, type=Path, metavar="FOLDER", help="it is saved here")
    quantise.add_argument(
        "--seed", type=_whole_number(0, 2**32 - 1), default=0, metavar="N", help="default: 0"
    )

    for command in (evaluate, train, quantise):
        command.add_argument(
            "--pictures", type=Path, metavar="FOLDER", help="the photographs' folder; default: the table's"
        )
        command.add_argument("--source", metavar="NAME", help="only the rows of this source")
    for command in (grade, evaluate, anatomy, lesions, train):
        command.add_argument(
            "--device", choices=get_args(Device), default="auto", help="where the network runs; default: auto"
        )
    return parser


class _PrintVersion(argparse.Action):
    """This looks the version up only when it is asked for, since that would double the time of --help."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(parser.prog, posterior_pole.__version__)
        parser.exit()


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a day as YYYY-MM-DD, not {text!r}") from None


def _host_name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+", text):
        raise argparse.ArgumentTypeError(f"give a name alone, such as eyes.example.org, not {text!r}")
    return text


def _whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"give a whole number from {low} to {high}, not {text!r}")
        return int(text)

    return parse


def _number(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"give a number from {low:g} to {high:g}, not {text!r}")
        return float(text)

    return number
