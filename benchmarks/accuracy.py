"""The figures in docs/model-card.md that `posterior-pole evaluate` does not give.

python benchmarks/accuracy.py DATA [MODEL]

DATA holds labels.csv and its pictures, with the folders camera/ and uncompressed/.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from report import print_table, share
from strangers import strangers

from posterior_pole import Decision, Grader, Photograph, read
from posterior_pole.labels.tables import read_labels
from posterior_pole.options import DEFAULT_MODEL


def tally(made) -> dict[str, object]:
    counts = Counter(made)
    others = {decision: counts[decision] for decision in Decision if decision not in ("routine", "error")}
    return {"routine": share([decision == "routine" for decision in made]), **others}


def compression(grader: Grader, data: Path):
    pairs = {
        "uncompressed, against rahim": [
            (file, data / "rahim" / file.name) for file in data.glob("uncompressed/*")
        ],
        "camera, against idrid": [
            (file, data / "idrid" / f"train_{file.stem}.webp") for file in data.glob("camera/*.jpg")
        ],
    }
    for name, files in pairs.items():
        fresh, stored = np.array([[grader.grade(file).referable.mean for file in pair] for pair in files]).T
        yield {
            "pictures": name,
            "n": len(files),
            "mean P(referable)": fresh.mean(),
            "stored": stored.mean(),
            "mean absolute difference": np.abs(fresh - stored).mean(),
        }


def shifted(grader: Grader, files: list[Path]):
    """How far P(referable) moves when the picture does, by 3 px down and 5 px across."""
    rolled = (Photograph(np.roll(read(file).pixels, (3, 5), (0, 1))) for file in files)
    pairs = list(zip(list(grader.grade_all(files)), grader.grade_all(rolled), strict=True))
    moved = np.abs([one.referable.mean - other.referable.mean for one, other in pairs])
    same = share([one.decision is other.decision for one, other in pairs])
    return {"mean": moved.mean(), "largest": moved.max(), "same decision": same}


def main(data: Path, model: str = DEFAULT_MODEL) -> None:
    grader = Grader(model)
    print(grader.name, grader.runtime.description)
    labels = read_labels(data / "labels.csv")
    unseen = {
        kind: [one.decision for one in grader.grade_all(pictures)] for kind, pictures in strangers().items()
    }
    print_table("Strangers", [{"kind": kind, **tally(made)} for kind, made in unseen.items()])
    print_table("Compression", list(compression(grader, data)))
    print_table("Shifted", [shifted(grader, list(labels["file"][labels["split"] == "test"])[::5])])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
