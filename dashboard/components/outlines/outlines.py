"""Describe a photograph's lesions and landmarks for `outlines.js`. Lengths are shares of its width."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posterior_pole.dashboard.ui.text import counted
from posterior_pole.inference.lesions.found import COLOURS, Lesion, Lesions
from posterior_pole.terms import LESIONS, percent

OUTLINE_PARTS = ("elements", "outlines/outlines")
SHAPES = {"microaneurysm": "circle", "haemorrhage": "square", "exudate": "diamond", "cotton_wool": "triangle"}
KINDS = {kind: {"shape": shape, "colour": f"#{bytes(COLOURS[kind]).hex()}"} for kind, shape in SHAPES.items()}
CROPS = 8
SMALLEST_CROP, CROP_MARGIN = 0.035, 1.8
"""A crop shows at least this share of the photograph's shorter side, and this many times its lesion."""


def describe_outlines(lesions: Lesions) -> dict[str, Any]:
    """Return what `drawOutlines` takes, with the counts and the crops."""

    def scaled(lengths: ArrayLike) -> Any:
        return np.round(np.asarray(lengths) / lesions.width, 5).tolist()

    def described(lesion: Lesion) -> dict[str, object]:
        return {
            "kind": lesion.kind,
            "doubtful": not lesion.confident,
            "centre": scaled(lesion.centre),
            "label": _label(lesion),
        }

    def reach(lesion: Lesion) -> float:
        return float(np.linalg.norm(np.subtract(lesion.outline, lesion.centre), axis=1).max())

    smallest_crop, diameter = SMALLEST_CROP * min(lesions.width, lesions.height), lesions.disc_diameter or 0
    return {
        "kinds": KINDS,
        "lesions": [
            described(lesion) | {"outline": scaled(lesion.outline), "radius": scaled(reach(lesion))}
            for lesion in lesions.found
        ],
        "fovea": lesions.fovea and {"centre": scaled(lesions.fovea), "radius": scaled(diameter)},
        "disc": lesions.disc and {"centre": scaled(lesions.disc), "radius": scaled(diameter / 2)},
        "crops": [
            described(lesion) | {"side": scaled(max(smallest_crop, CROP_MARGIN * lesion.size))}
            for lesion in lesions.most_telling(CROPS)
        ],
        "counts": _counts(lesions),
        "legend": _legend(lesions),
    }


def _label(lesion: Lesion) -> str:
    return f"{LESIONS[lesion.kind]}, {'' if lesion.confident else 'doubtful, '}{percent(lesion.probability)}"


def _counts(lesions: Lesions) -> list[dict[str, str]]:
    sure, doubtful = lesions.counts, lesions.doubtful_counts
    return [
        {
            "kind": kind,
            "text": counted(sure[kind], label.lower()) + (f" (+{doubtful[kind]}?)" if doubtful[kind] else ""),
        }
        for kind, label in LESIONS.items()
        if sure[kind] or doubtful[kind]
    ]


def _legend(lesions: Lesions) -> str:
    if not lesions.found:
        return "No lesion was found, which does not rule one out."
    return "Dashed: doubtful." if any(lesions.doubtful_counts.values()) else ""
