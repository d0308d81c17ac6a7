"""Summarise posteriors as the named numbers that a decision or an evaluation needs."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from posterior_pole.imaging.quality import Flaws
from posterior_pole.inference import uncertainty
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import MEASURES
from posterior_pole.terms import CAUSES, FINDINGS, GRADES, REFERABLE_FROM, SEVERE_FROM

P_GRADES = [f"p_grade_{grade}" for grade in range(len(GRADES))]
FLAWS = [flaw.name for flaw in fields(Flaws)]
P_MACULA = "p_macula_in_view"
_INPUT_COLUMNS = {
    **{name: f"p_{name}" for name in ("referable", "severe", "macula_in_view", *FINDINGS, *CAUSES)},
    **{name: name for name in ("damage", "cataract_score", "cataract_score_deviation")},
    **{name: name for name in (*MEASURES, "unfamiliarity", *FLAWS)},
}
"""This names the column, in a table of predictions, of each of a decision's inputs."""


def deciding_scores(
    grades: Floats, findings: Mapping[str, Floats], unfamiliarity: Floats
) -> dict[str, Floats]:
    """Summarise draws of the grades `(..., draws, grades)` and of each finding `(..., draws)`."""
    mean, entropy = grades.mean(axis=-2), uncertainty.entropy(grades)
    referable = grades[..., REFERABLE_FROM:].sum(axis=-1, keepdims=True).clip(0, 1)
    low, high = uncertainty.interval(referable, CREDIBLE_LEVEL)[..., 0]
    return {
        **{name: mean[..., grade] for grade, name in enumerate(P_GRADES)},
        "p_referable": mean[..., REFERABLE_FROM:].sum(axis=-1).clip(0, 1),
        "p_referable_low": low,
        "p_referable_high": high,
        "p_severe": mean[..., SEVERE_FROM:].sum(axis=-1).clip(0, 1),
        "entropy": entropy,
        "epistemic": entropy - uncertainty.aleatoric(grades),
        "deviation": grades.std(axis=-2).mean(axis=-1),
        **{f"p_{finding}": draws.mean(axis=-1) for finding, draws in findings.items()},
        "unfamiliarity": unfamiliarity,
    }


def spreads(grades: Floats, cataract: Floats, cataract_level: float = CREDIBLE_LEVEL) -> dict[str, Floats]:
    """Return the credible interval's width for the likeliest grade and cataract, and cataract's deviation."""
    likeliest = grades.mean(axis=-2, keepdims=True).argmax(axis=-1, keepdims=True)
    intervals = {
        "grade_width": uncertainty.interval(np.take_along_axis(grades, likeliest, -1), CREDIBLE_LEVEL),
        "cataract_width": uncertainty.interval(cataract[..., None], cataract_level),
    }
    widths = {name: np.ptp(interval, axis=0)[..., 0] for name, interval in intervals.items()}
    return widths | {"cataract_deviation": cataract.std(axis=-1)}


def inputs_of_one(scores: Mapping[str, Floats], flaws: Flaws, macula_in_view: float = 1.0) -> DecisionInputs:
    numbers = {name: float(scores[column]) for name, column in _INPUT_COLUMNS.items() if column in scores}
    return DecisionInputs.from_flat(numbers | asdict(flaws) | {"macula_in_view": macula_in_view})


def inputs_of_many(table: Any) -> DecisionInputs:
    """Take the inputs from a table of predictions, which may be older than some findings and flaws."""
    return DecisionInputs.from_flat(
        {name: np.asarray(table[column]) for name, column in _INPUT_COLUMNS.items() if column in table}
    )
