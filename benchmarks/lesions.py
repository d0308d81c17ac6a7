"""Measure the figures in docs/lesions.md.

python benchmarks/lesions.py DATA masks [--masks FOLDER]   precision and exudate counts, on a folder of masks
python benchmarks/lesions.py DATA eyes [--most N]          confident lesions in samples of `test` and `sensor`
python benchmarks/lesions.py DATA speed                    the time for a camera's file
python benchmarks/lesions.py DATA encoders [--steps N]     the two encoders, together and alone
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from report import print_table, share
from sklearn.metrics import roc_auc_score
from timing import as_text, once, seconds

from posterior_pole import Profile, learn_profiles
from posterior_pole.evaluation.masks import masked_photographs, pixel_average_precision
from posterior_pole.inference.lesions.finder import LesionFinder
from posterior_pole.inference.lesions.segmenter import TorchSegmenter, on_retina
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.lesions.bundle import SHIPPED_LESIONS
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions import pipeline
from posterior_pole.training.lesions.pictures import healthy_rows
from posterior_pole.training.lesions.schedule import in_steps


def masks(arguments: argparse.Namespace) -> None:
    """The shipped model has learnt from most of DATA/outlines, so only another folder gives fair figures."""
    finder, rows = LesionFinder(arguments.model), []
    pairs = pd.DataFrame(masked_photographs(arguments.masks or arguments.data / "outlines"))
    for source, group in pairs.groupby([file.name.partition("_")[0] for file in pairs[0]]):
        truths, found = [np.asarray(Image.open(mask)) for mask in group[1]], list(map(finder.find, group[0]))
        row = {"source": source, "pictures": len(group)}
        for number, kind in enumerate(LESIONS, 1):
            row[kind] = pixel_average_precision(
                (truth == number, lesions.maps[kind].resized(*truth.shape))
                for truth, lesions in zip(truths, found, strict=True)
            )
        has_exudates = [(truth == 3).any() for truth in truths]
        counts = [lesions.counts["exudate"] for lesions in found]
        rows.append(
            row | {"exudate count's AUC": None if all(has_exudates) else roc_auc_score(has_exudates, counts)}
        )
    print_table("Pixel average precision", rows)


def eyes(arguments: argparse.Namespace) -> None:
    finder = LesionFinder(arguments.model)
    test = read_labels(arguments.data / "labels.csv").query("split == 'test'")
    sensor = read_labels(arguments.data / "sensor" / "labels.csv")

    def clean(rows: pd.DataFrame, most: int, profiles: Sequence[Profile]) -> str:
        files = rows.sample(frac=1, random_state=0)["file"].head(most)
        return share([not any(finder.find(file, None, profiles).counts.values()) for file in files])

    groups = [(f"test, {source}", rows, arguments.most, []) for source, rows in test.groupby("source")]
    groups += [
        (f"sensor, dust {known}", sensor, 2 * arguments.most, profiles)
        for known, profiles in (("unknown", []), ("learnt", learn_profiles(sensor["file"])))
    ]
    print_table(
        "Eyes with no confident lesion",
        [
            {
                "pictures": name,
                "healthy": clean(healthy, most, profiles),
                "referable": clean(rows.query("dr_grade >= 2"), math.ceil(most / 3), profiles),
            }
            for name, rows, most, profiles in groups
            if len(healthy := healthy_rows(rows))
        ],
    )


def speed(arguments: argparse.Namespace) -> None:
    file = min((arguments.data / "camera").glob("*.jpg"))
    loading = once(lambda: LesionFinder(arguments.model).find(file))
    finder = LesionFinder(arguments.model)
    times = {
        "loading and the first file": loading,
        "each further file": seconds(lambda: finder.find(file), 5),
    }
    print_table(f"Outlining {file.name}", [{name: as_text(time) for name, time in times.items()}])


def encoders(arguments: argparse.Namespace) -> None:
    """Each network is trained briefly, on the same crops of IDRiD's masks and healthy eyes."""
    table = read_labels(arguments.data / "labels.csv", source="idrid")
    pictures, rows = pipeline.Pictures.read(arguments.data / "outlines", table, 0), []
    masked, held_out = (
        [picture for picture in part if picture.source == "idrid"]
        for part in (pictures.masked, pictures.held_out)
    )
    pictures = replace(pictures, masked=masked, held_out=held_out)
    for kept in ("trunk", "own", "both"):
        network = pipeline.starting_network(arguments.start, 0, kept)
        pipeline.learn(network, pictures, in_steps(arguments.steps), 0, "auto")
        segment = TorchSegmenter(network, choose_device("auto"), half=False)
        maps = [on_retina(segment, picture.pixels) for picture in held_out]
        rows.append({"encoders": kept} | pipeline.precision_by_source(held_out, maps)["idrid"])
    print_table(f"Pixel average precision on IDRiD's held-out masks after {arguments.steps} steps", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (masks, eyes, speed, encoders)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", type=Path, default=SHIPPED_LESIONS)
    parser.add_argument("--masks", type=Path)
    parser.add_argument("--most", type=int, default=12, help="healthy eyes of each source of `test`")
    parser.add_argument("--start", type=Path)
    parser.add_argument("--steps", type=int, default=60)
    chosen = parser.parse_args()
    parts[chosen.part](chosen)
