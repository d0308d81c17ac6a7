"""Play the pointing game: count how often a heat map's peak lies on a lesion."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from posterior_pole.errors import LabelError
from posterior_pole.evaluation.intervals import Estimate, proportion
from posterior_pole.evaluation.masks import masked_photographs
from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.io.reader import read
from posterior_pole.inference.grader import Grader
from posterior_pole.options import MapMethod
from posterior_pole.progress import Track, untracked

NEAR = 16 / 448
"""A peak counts as a hit within this distance of a lesion, as a share of the picture's side."""


@dataclass(frozen=True)
class Pointing:
    pictures: int
    hits: dict[str, Estimate]
    chance: float


def pointing_game(folder: Path, grader: Grader, track: Track = untracked) -> Pointing:
    """Score the maps for any retinopathy on a folder in which `a.jpg` has its lesions in `a_mask.png`."""
    pairs = masked_photographs(folder)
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
        len(pairs),
        {method: share.estimate for method, share in shares.items() if share},
        float(np.mean(chance)),
    )
