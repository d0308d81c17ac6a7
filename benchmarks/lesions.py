"""Measure the figures in docs/lesions.md.

python benchmarks/lesions.py DATA masks [--masks FOLDER]   precision and exudate counts, on a folder of masks
python benchmarks/lesions.py DATA eyes                     confident lesions by grade, on `test` and `sensor`
python benchmarks/lesions.py DATA speed                    the time for a camera's file
python benchmarks/lesions.py DATA encoders [--steps N]     the two encoders, together and alone
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from report import print_table, share
from sklearn.metrics import roc_auc_score
from timing import as_text, once, seconds

from posterior_pole import learn_profiles
from posterior_pole.evaluation.masks import masked_photographs, pixel_average_precision
from posterior_pole.inference.lesions.finder import LesionFinder
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.lesions.bundle import SHIPPED_LESIONS
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions import pipeline
from posterior_pole.training.lesions.pictures import healthy_rows
from posterior_pole.training.lesions.stages import FIRST, in_steps


def masks(arguments: argparse.Namespace) -> None:
    """The shipped model has learnt from all of DATA/outlines, so only another folder gives fair figures."""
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
    profiles = learn_profiles(sensor["file"])
    rows = [
        _by_grade(f"test, {source}", group, lambda file: finder.find(file).counts)
        for source, group in test.groupby("source")
    ]
    rows.append(_by_grade("sensor, dust unknown", sensor, lambda file: finder.find(file).counts))
    rows.append(
        _by_grade("sensor, dust learnt", sensor, lambda file: finder.find(file, None, profiles).counts)
    )
    print_table("Eyes with no confident lesion", rows)


def _by_grade(name: str, table: pd.DataFrame, count: Callable[[Path], dict[str, int]]) -> dict[str, object]:
    def clean(rows: pd.DataFrame) -> Sequence[bool]:
        return [not any(counts.values()) for counts in prefetch(count, rows["file"], cores(), 2 * cores())]

    def some(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.sample(min(len(rows), 100), random_state=0)

    return {
        "pictures": name,
        "healthy": share(clean(healthy_rows(table))),
        "mild": share(clean(some(table.query("dr_grade == 1")))),
        "referable": share(clean(some(table.query("dr_grade >= 2")))),
    }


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
    """Each network takes the first stage of training, with IDRiD's healthy eyes alone as negatives."""
    table = read_labels(arguments.data / "labels.csv", source="idrid")
    pictures, rows = pipeline.Pictures.read(arguments.data / "outlines", table, 0), []
    for kept in ("trunk", "own", "both"):
        network = pipeline.starting_network(arguments.start, 0, kept)
        training = pipeline.Training(network, pictures, 0, choose_device("auto"))
        training.learn(
            FIRST, in_steps(round(arguments.steps / FIRST.share)), pictures.with_masks(held_out=False)
        )
        precision = training.held_out_precision()
        rows.append(
            {"encoders": kept} | precision["idrid"] | {"HEI-MED's exudates": precision["heimed"]["exudate"]}
        )
    print_table(f"Pixel average precision on the held-out masks after {arguments.steps} steps", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (masks, eyes, speed, encoders)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--model", type=Path, default=SHIPPED_LESIONS)
    parser.add_argument("--masks", type=Path)
    parser.add_argument("--start", type=Path)
    parser.add_argument("--steps", type=int, default=700)
    chosen = parser.parse_args()
    parts[chosen.part](chosen)
