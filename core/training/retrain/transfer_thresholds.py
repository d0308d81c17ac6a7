"""Thresholds for a retrained model, from its answers on cases that it had not yet seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from posterior_pole.errors import TooFewError
from posterior_pole.evaluation.operating_points import for_sensitivity, patients_needed
from posterior_pole.evaluation.screening import Population
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.heads import GRADE
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import REFERABLE_FROM, SEVERE_FROM

TARGETS = (0.95, 0.9)
FEWEST_TO_MATCH = 5
THRESHOLDS = {
    "urgent": (GRADE, "p_severe", SEVERE_FROM),
    "refer": (GRADE, "p_referable", REFERABLE_FROM),
    "possible_retinopathy": (GRADE, "p_referable", REFERABLE_FROM),
    "refer_cataract": ("cataract", "p_cataract", 1),
    **{
        f"possible_{task}": (task, f"p_{task}", 1)
        for task in ("cataract", "dme", "glaucoma", "amd", "other_disease")
    },
}
"""Each one's head, the score that it applies to, and the least label that it should catch."""


def refit_policy(
    policy: Policy, old: pd.DataFrame, new: pd.DataFrame, tasks: tuple[str, ...]
) -> tuple[Policy, str]:
    """Both tables score the same rows. Also says, for a clinician, what holds of the result."""
    changes: dict[str, Any] = {}
    for name, (task, score, least) in THRESHOLDS.items():
        if task in tasks:
            before = getattr(policy, name)
            matched = _catching_as_many(
                before, old[score].to_numpy(), new[score].to_numpy(), (old[task] >= least).to_numpy()
            )
            changes[name] = (
                matched if name.startswith("refer") else min(before, matched)
            )  # Safeguards never loosen.
    refitted = replace(policy, **changes)
    kept = "keep the old model's sensitivity on the cases that it learnt from"
    if GRADE not in tasks:
        return refitted, f"Its thresholds {kept}. No guarantee holds."

    eyes, old_eyes = (Population(table, Condition.RETINOPATHY) for table in (new, old))
    # Other rules also hold sick eyes back, and may now do so less often.
    for _, row in (
        eyes.missed(refitted).sort_values("p_referable").iloc[old_eyes.misses(policy) :][:1].iterrows()
    ):
        refitted = replace(refitted, possible_retinopathy=float(row["p_referable"]))
    for target in TARGETS:
        try:
            found = for_sensitivity(eyes, refitted, target)
        except TooFewError:
            continue
        lowest = min(refitted.possible_retinopathy, found.policy.possible_retinopathy)
        return replace(refitted, possible_retinopathy=lowest), (
            f"Its thresholds were refitted by cross-validation on {found.patients} patients with referable "
            f"retinopathy: they {kept}, and at least {target:.0%} with about 95% confidence, for this camera "
            "and population."
        )
    return refitted, (
        f"With fewer than {patients_needed(TARGETS[-1])} patients with referable retinopathy, its thresholds "
        f"only {kept}. No guarantee holds."
    )


def _catching_as_many(threshold: float, old: Floats, new: Floats, sick: NDArray[np.bool_]) -> float:
    caught = np.count_nonzero(old[sick] >= threshold)
    # Too few to go by: move the threshold as far as the scores nearest to it have moved.
    before, after = (logit(np.clip(scores, 1e-9, 1 - 1e-9)) for scores in (old, new))
    nearest = np.argsort(np.abs(before - logit(np.clip(threshold, 1e-9, 1 - 1e-9))))[:20]
    moved = float(expit(logit(threshold) + np.median((after - before)[nearest])))
    if not caught:
        return moved
    matched = float(np.sort(new[sick])[-caught])
    return matched if caught >= FEWEST_TO_MATCH else min(matched, moved)
