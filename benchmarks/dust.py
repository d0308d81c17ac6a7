"""Measure the figures in docs/cameras.md.

python benchmarks/dust.py DATA [sensor] [few] [full-size] [synthetic] [mixed] [time]

DATA holds labels.csv with its pictures, and the folders sensor and camera. The default is every part.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from report import print_table, share
from sklearn.metrics import roc_auc_score
from timing import repeated

from posterior_pole import Decision, Grader, Photograph, learn_profiles, read
from posterior_pole.evaluation.metrics import quadratic_kappa
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.labels.tables import read_labels


def figures(grades, results) -> dict[str, object]:
    grades, routine = (
        np.array(grades, int),
        np.array([result.decision is Decision.ROUTINE for result in results]),
    )
    return {
        "grade 0 routine": share(routine[grades == 0].tolist()),
        "referable routine": share(routine[grades >= 2].tolist()),
        "kappa": quadratic_kappa(
            grades.tolist(), [int(result.retinopathy.mean.argmax()) for result in results]
        ),
        "referable AUC": roc_auc_score(grades >= 2, [result.referable.mean for result in results]),
        "specks": np.mean([result.dust.specks if result.dust else 0 for result in results]),
    }


def sensor_labels(data: Path) -> pd.DataFrame:
    """Return the dusty camera's labels. Every third patient is set aside from tuning."""
    table = pd.read_csv(data / "sensor/labels.csv")
    aside = table["patient"].rank(method="dense") % 3 == 0
    return table.assign(file=[data / "sensor" / name for name in table["file"]], aside=aside)


def sensor(data: Path, grader: Grader) -> None:
    table, rows = sensor_labels(data), []
    for name, learn_dust in (("as they are", False), ("dust left out", True)):
        table["result"] = list(grader.grade_all(table["file"], learn_dust=learn_dust))
        for patients, part in (("all", table), ("aside", table[table["aside"]])):
            rows.append({"": name, "patients": patients, **figures(part["dr_grade"], part["result"])})
    print_table("The dusty camera, at a quarter size", rows)

    healthy = table[table["dr_grade"] == 0]
    thirds = pd.qcut(healthy["file"].map(reflex), 3, labels=["faint", "middling", "bright"])
    rows = [
        {"reflex": name, "routine": share([result.decision is Decision.ROUTINE for result in part["result"]])}
        for name, part in healthy.groupby(thirds)
    ]
    print_table("Grade 0 eyes by the strength of the central reflex", rows)


def reflex(file: Path) -> float:
    """Return how much bluer the middle of the field is than the ring around it."""
    blue = frame(file, Framing(quality=None)).pixels[..., 2].astype(float)
    distance = np.hypot(*(np.indices(blue.shape) - np.array([[[226]], [[230]]])))
    return blue[distance < 14].mean() - blue[(distance > 32) & (distance < 44)].mean()


def few(data: Path, grader: Grader) -> None:
    table, rows = sensor_labels(data), []
    aside = table[table["aside"]]
    for count in (12, 20, 40):
        profile = learn_profiles(table.loc[~table["aside"], "file"][:count])[0]
        results = [grader.grade(file, profile) for file in aside["file"]]
        rows.append(
            {"learnt from": count, "known": len(profile.specks), **figures(aside["dr_grade"], results)}
        )
    print_table("The patients aside, by a profile from a few photographs of the others", rows)


def full_size(data: Path, grader: Grader) -> None:
    aside, random = sensor_labels(data).query("aside"), np.random.default_rng(0)
    grain = random.integers(0, 5, (2592, 3872, 3), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, file.name) for file in aside["file"]]
        for small, large in zip(aside["file"], files, strict=True):
            pixels = cv2.resize(cv2.imread(small), (3872, 2592), interpolation=cv2.INTER_CUBIC)
            cv2.imwrite(large, cv2.add(pixels, np.roll(grain, random.integers(2592), axis=0)))
        row = figures(aside["dr_grade"], list(grader.grade_all(files)))
    print_table("The patients aside on their own, enlarged four times, with grain", [row])


def synthetic(data: Path, grader: Grader) -> None:
    table = read_labels(data / "labels.csv").query("split == 'test' and source == 'odir' and dr_grade >= 0")
    table, random = table.sample(200, random_state=0), np.random.default_rng(0)
    shadow, grid = np.ones((448, 448), np.float32), np.indices((448, 448))
    for _ in range(15):
        disc = np.hypot(*(grid - random.uniform(90, 358, (2, 1, 1)))) <= random.uniform(1, 3.5)
        shadow *= 1 - random.uniform(0.1, 0.45) * cv2.GaussianBlur(disc.astype(np.float32), (0, 0), 0.7)
    clean = [read(file) for file in table["file"]]
    dusty = [Photograph((picture.pixels * shadow[..., None]).round().astype(np.uint8)) for picture in clean]
    runs = {"clean": (clean, False), "dusty": (dusty, False), "dust left out": (dusty, True)}
    rows = [
        {"": name, **figures(table["dr_grade"], list(grader.grade_all(pictures, learn_dust=learn_dust)))}
        for name, (pictures, learn_dust) in runs.items()
    ]
    print_table("200 ODIR test pictures with 15 specks added", rows)


def mixed(data: Path, grader: Grader) -> None:
    table = read_labels(data / "labels.csv").query("split == 'test'").sample(600, random_state=0)
    results = list(grader.grade_all(table["file"]))
    painted = [bool(result.dust and result.dust.specks) for result in results]
    # A picture in which nothing is painted reaches the trunk unchanged.
    same = [
        not was_painted or grader.grade(file).decision is result.decision
        for file, result, was_painted in zip(table["file"], results, painted, strict=True)
    ]
    table = table.assign(painted=painted, same=same)
    rows = [
        {"source": name, "painted": share(part["painted"].tolist()), "same": share(part["same"].tolist())}
        for name, part in [("all", table), *table.groupby("source")]
    ]
    print_table("600 test pictures of mixed cameras, in one run: decisions as without learning", rows)


def timed(data: Path, grader: Grader) -> None:
    """Compare processor time in alternate runs, which other work on the machine disturbs little."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        full = sorted(repeated(sorted((data / "camera").glob("*.jpg")), 100, Path(scratch, "full")).iterdir())
        for name, files in (
            ("sensor", list(sensor_labels(data)["file"])),
            ("4288 x 2848, five times each", full),
        ):
            seconds = {False: 0.0, True: 0.0}
            all(grader.grade_all(files[:8]))
            for learn_dust in (False, True, True, False):
                start = time.process_time()
                all(grader.grade_all(files, learn_dust=learn_dust))
                seconds[learn_dust] += time.process_time() - start
            milliseconds = 500 * seconds[False] / len(files)
            rows.append({"": name, "ms without": milliseconds, "ratio": seconds[True] / seconds[False]})
    print_table("Processor time per photograph", rows)


PARTS = {
    "sensor": sensor,
    "few": few,
    "full-size": full_size,
    "synthetic": synthetic,
    "mixed": mixed,
    "time": timed,
}

if __name__ == "__main__":
    shipped = Grader()
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]), shipped)
