"""Measure what exudates near the fovea add to the maculopathy head, for docs/anatomy.md.

python benchmarks/maculopathy.py DATA
"""

import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from report import print_table
from scipy.special import logit

from posterior_pole import Grader
from posterior_pole.anatomy.landmarks import Anatomy
from posterior_pole.evaluation.intervals import bootstrap
from posterior_pole.evaluation.metrics import weighted_auc
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.lesions.segmenter import on_retina, open_segmenter
from posterior_pole.models.lesions.bundle import LesionModel
from posterior_pole.terms import LESIONS

CROP = 448
"""Only a square of this side around the fovea is outlined, which is about an eighth of the frame."""
LIMIT = 0.02
"""Probabilities are kept this far from 0 and 1, so that neither kind of evidence can overrule the other."""
MOST = 36
"""Each set gives at most this many eyes with maculopathy, and as many without."""
EXUDATE = list(LESIONS).index("exudate")


class MacularExudates:
    """This gives the highest probability of exudate within one disc diameter of the fovea."""

    def __init__(self) -> None:
        model = LesionModel.load()
        self.side = model.card.side
        self.segment = open_segmenter(model.weights, model.trunk, CROP, "auto", half=True)

    def __call__(self, file: Path, anatomy: Anatomy | None) -> float:
        if anatomy is None or anatomy.fovea is None:
            return 0.0
        framed, fovea = frame(file, Framing(self.side, quality=None)), anatomy.fovea
        centre = self.side * np.array(framed.placement.to_frame(fovea.x, fovea.y))
        edge = self.side * framed.placement.to_frame(fovea.x + anatomy.disc_diameter, fovea.y)[0]
        crop = cv2.getRectSubPix(framed.pixels, (CROP, CROP), centre.round() - 0.5)
        inside = np.hypot(*(np.indices((CROP, CROP)) - CROP / 2)) <= edge - centre[0]
        return float(on_retina(self.segment, crop)[EXUDATE][inside].max())


def measured(grader: Grader, exudates: MacularExudates, folder: Path, labels: pd.DataFrame) -> pd.DataFrame:
    labels = labels.sample(frac=1, random_state=0).groupby("dme").head(MOST)
    files = [folder / name for name in labels["file"]]
    results = list(grader.grade_all(files))
    return labels.assign(
        head=[result.findings["dme"].mean for result in results],
        exudates=[exudates(file, result.anatomy) for file, result in zip(files, results, strict=True)],
    )


def areas(table: pd.DataFrame) -> dict[str, str]:
    both = sum(logit(table[name].clip(LIMIT, 1 - LIMIT)) for name in ("head", "exudates"))
    scores = {"head": table["head"], "exudates": table["exudates"], "both": both}
    metrics = {
        name: partial(weighted_auc, table["dme"].to_numpy() == 1, np.asarray(score))
        for name, score in scores.items()
    }
    metrics["gain"] = lambda weights: metrics["both"](weights) - metrics["head"](weights)
    estimates = bootstrap(metrics, table["patient"].factorize()[0])
    return {name: estimate.as_text() for name, estimate in estimates.items()}


def main(data: Path) -> None:
    grader, exudates, sensor = Grader(), MacularExudates(), data / "sensor"
    sets = {
        "idrid val": (data, pd.read_csv(data / "labels.csv").query("source == 'idrid' and split == 'val'")),
        "rahim": (sensor, pd.read_csv(sensor / "labels.csv")),
    }
    rows = [{"set": name, **areas(measured(grader, exudates, *pictures))} for name, pictures in sets.items()]
    print_table("AUC for maculopathy", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
