"""Posteriors boiled down to named numbers: all that a decision or an evaluation needs of them."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference import uncertainty
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.terms import GRADES, REFERABLE_FROM, SEVERE_FROM

P_GRADES = [f"p_grade_{grade}" for grade in range(len(GRADES))]
FLAWS = [one.name for one in fields(Flaws)]
_NOT_PROBABILITIES = {"entropy", "epistemic", "deviation", "unfamiliarity", *FLAWS}
INPUT_SCORES = {
    one.name: one.name if one.name in _NOT_PROBABILITIES else f"p_{one.name}"
    for one in fields(DecisionInputs)
}
"""The score that each part of the evidence is."""


def deciding_scores(
    grades: Floats, findings: Mapping[str, Floats], unfamiliarity: Floats
) -> dict[str, Floats]:
    """From draws of the grades `(..., draws, grades)` and of each finding `(..., draws)`."""
    mean, entropy = grades.mean(axis=-2), uncertainty.entropy(grades)
    return {
        **{name: mean[..., grade] for grade, name in enumerate(P_GRADES)},
        "p_referable": mean[..., REFERABLE_FROM:].sum(axis=-1).clip(0, 1),
        "p_severe": mean[..., SEVERE_FROM:].sum(axis=-1).clip(0, 1),
        "entropy": entropy,
        "epistemic": entropy - uncertainty.aleatoric(grades),
        "deviation": grades.std(axis=-2).mean(axis=-1),
        **{f"p_{finding}": draws.mean(axis=-1) for finding, draws in findings.items()},
        "unfamiliarity": unfamiliarity,
    }


def spreads(grades: Floats, cataract: Floats) -> dict[str, Floats]:
    """The interval's width for the most probable grade and for cataract, and cataract's deviation."""
    likeliest = grades.mean(axis=-2, keepdims=True).argmax(axis=-1, keepdims=True)
    draws = {"grade_width": np.take_along_axis(grades, likeliest, -1), "cataract_width": cataract[..., None]}
    widths = {
        name: np.ptp(uncertainty.interval(one, CREDIBLE_LEVEL), axis=0)[..., 0] for name, one in draws.items()
    }
    return widths | {"cataract_deviation": cataract.std(axis=-1)}


def inputs_of_one(scores: Mapping[str, Floats], flaws: Flaws) -> DecisionInputs:
    known: dict[str, Any] = {
        name: float(scores[score]) for name, score in INPUT_SCORES.items() if name not in FLAWS
    }
    return DecisionInputs(**known, **asdict(flaws))


def inputs_of_many(table: Any) -> DecisionInputs:
    """From a table with a column for each score and flaw."""
    return DecisionInputs(**{name: np.asarray(table[score]) for name, score in INPUT_SCORES.items()})
