"""What needs the photographs themselves: results under noise, and whether maps point at lesions."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.classification import LabelledPredictions, mean_over, per_class
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.intervals import Estimate, proportion
from posterior_pole.evaluation.metrics import unweighted
from posterior_pole.evaluation.predictions import KEPT, Predictions, score
from posterior_pole.evaluation.screening import CLEARED, POSITIVE, Population
from posterior_pole.imaging.degrade import add_noise
from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.framing import frame
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.imaging.io.reader import read
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.grader import Grader
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.options import MapMethod, Method
from posterior_pole.progress import Track, untracked
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy

SIGMAS = (0, 5, 10, 20, 40)
"""In grey levels."""
NEAR = 16 / 448
"""Of the picture's side."""
MASK = "_mask"


@dataclass(frozen=True)
class UnderNoise:
    method: Method
    sigma: float
    cases: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    """These three are means over the grades present."""
    auc: float | None
    entropy: float
    cleared: float
    missed: int
    referable: int


@dataclass(frozen=True)
class Pointing:
    pictures: int
    hits: dict[str, Estimate]
    chance: float


@dataclass(frozen=True)
class Experiments:
    noise: dict[str, list[UnderNoise]] = field(default_factory=dict)
    """By group."""
    pointing: Pointing | None = None


EXPERIMENTS, EXPERIMENTS_JSON = "experiments.json", TypeAdapter(Experiments)


def under_noise(
    scored: Predictions, grader: Grader, most: int, track: Track = untracked
) -> dict[str, list[UnderNoise]]:
    """On up to `most` graded photographs, with Gaussian noise added to the framed picture."""
    graded = scored.rows[scored.rows["dr_grade"].notna()]
    untuned = graded[graded["split"] != "val"]
    pool = untuned if len(untuned) else graded
    rows = pool.sample(min(most, len(pool)), random_state=0)[[*KEPT, "file"]]
    if rows.empty:
        return {}
    table = rows.loc[rows.index.repeat(len(SIGMAS))].assign(sigma=np.tile(SIGMAS, len(rows)))
    cases, _ = FeatureDataset.collect(
        table,
        track(_noisy(rows["file"], grader), total=len(table), description="Adding noise"),
        grader.network_predictor,
    )
    found: dict[str, list[UnderNoise]] = {}
    for method in scored.tables:
        feature_grader = grader.using(method)
        answers = score(cases, feature_grader)
        for group, within in scored.groups().items():
            for sigma, part in answers[within[answers.index].to_numpy()].groupby("sigma"):
                found.setdefault(group, []).append(
                    _summary(part, method, float(str(sigma)), feature_grader.policy)
                )
    return found


def _noisy(files: "pd.Series[str]", grader: Grader) -> Iterator[Embedding | UnreadableFileError]:
    def copies_of(row: int) -> Sequence[Embedding | UnreadableFileError]:
        try:
            framed, random = frame(files.iloc[row], grader.model.card.framing), np.random.default_rng(row)
        except UnreadableFileError as error:
            return [error] * len(SIGMAS)
        copies = [replace(framed, pixels=add_noise(framed.pixels, sigma, random)) for sigma in SIGMAS]
        return grader.embed_frames(copies, throughput=True)

    return chain.from_iterable(prefetch(copies_of, range(len(files)), cores(), most=2 * cores()))


def _summary(part: pd.DataFrame, method: Method, sigma: float, policy: Policy) -> UnderNoise:
    answers, population = LabelledPredictions.of_grades(part), Population(part, Condition.RETINOPATHY)
    classes = per_class(answers)
    accuracy, auc = (unweighted(answers.metrics[name], len(part)) for name in ("accuracy", "auc"))
    cleared, sick = population.outcomes(policy) == CLEARED, population.truth >= POSITIVE
    precision, recall, f1 = (mean_over(classes, name) for name in ("precision", "recall", "f1"))
    return UnderNoise(
        method,
        sigma,
        len(part),
        accuracy,
        precision,
        recall,
        f1,
        auc,
        float(part["entropy"].mean()),
        float(cleared.mean()),
        int(cleared[sick].sum()),
        int(sick.sum()),
    )


def pointing(folder: Path, grader: Grader, track: Track = untracked) -> Pointing:
    """How often the peak for any retinopathy lies near a lesion. `a.jpg` has its lesions in `a_mask.png`."""
    files = {file.with_suffix(""): file for file in find_photographs([folder])}
    pairs = [(file, mask) for stem, file in files.items() if (mask := files.get(Path(f"{stem}{MASK}")))]
    if not pairs:
        raise LabelError(
            f"{folder}: no picture there has a mask; beside `a.jpg`, save its lesions as `a{MASK}.png`"
        )
    hits: dict[str, list[bool]] = {method: [] for method in get_args(MapMethod)}
    chance = []
    for file, mask in track(pairs, total=len(pairs), description="Finding peaks"):
        lit, clear = lit_part(read(file).pixels), read(mask).pixels.max(axis=2) == 0
        if lit.shape != clear.shape:
            raise LabelError(f"{mask}: its size is not that of {file.name}; save both at one size")
        distance = cv2.distanceTransform(clear.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        near, result = distance <= NEAR * max(lit.shape), grader.grade(file)
        chance.append(near[lit].mean())
        for method in get_args(MapMethod):
            hits[method].append(
                bool(near.flat[grader.explain(result, method=method).resized(*near.shape).argmax()])
            )
    shares = {method: proportion(np.array(found), np.arange(len(pairs))) for method, found in hits.items()}
    return Pointing(
        len(pairs), {method: one.estimate for method, one in shares.items() if one}, float(np.mean(chance))
    )


def stored_experiments(folder: Path | None) -> Experiments:
    with suppress(FileNotFoundError):
        if folder:
            return EXPERIMENTS_JSON.validate_json((folder / EXPERIMENTS).read_bytes())
    return Experiments()
