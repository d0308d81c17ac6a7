"""Choose the default policy on the validation set."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from posterior_pole.evaluation.cohorts import fundus, healthy
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.policy import NEVER_CLEARED, Policy
from posterior_pole.terms import REFERABLE_FROM, REVIEWED_FINDINGS, Finding

HEALTHY_CLEARED = 0.8
PROLIFERATIVE_CAUGHT = 0.9
LEAST_URGENT = 0.05
"""An overconfident model would otherwise call an eye urgent at a probability of almost nothing."""


def choose_policy(inputs: DecisionInputs, table: pd.DataFrame) -> Policy:
    """Let each other threshold flag a small share of healthy eyes, and retinopathy's flag the rest."""
    # A field without its macula is held back whatever the thresholds, so it must not loosen them.
    inputs = dataclasses.replace(inputs, macula_in_view=1.0)
    well, grade = healthy(table), table["dr_grade"].to_numpy()

    def absent(finding: str) -> NDArray[np.bool_]:
        known = (table[finding] == 0).to_numpy(bool)
        return known if known.any() else well

    graded = ~np.isnan(grade)
    worst = np.asarray(inputs.severe)[grade == np.nanmax(grade)]
    policy = Policy(
        not_fundus=0.5,
        unfamiliar=_flagging(inputs.unfamiliarity, fundus(table), 0.01),
        ungradable=_at_most_even(inputs.findings["ungradable"], absent("ungradable"), 0.025),
        urgent=max(LEAST_URGENT, float(np.quantile(worst, 1 - PROLIFERATIVE_CAUGHT, method="lower"))),
        refer=_youden(grade[graded] >= REFERABLE_FROM, np.asarray(inputs.referable)[graded]),
        uncertain=_flagging(inputs.entropy, well, 0.05),
        possible_retinopathy=1.0,
        too_damaged=_flagging(inputs.damage, well, 0.015) if inputs.causes else None,
        refer_cataract=_referral_for_cataract(inputs, absent("cataract")),
        **_review_thresholds(inputs, REVIEWED_FINDINGS, well),
    )
    clearable = np.sort(np.asarray(inputs.referable)[well & (policy.decide_all(inputs) == Decision.ROUTINE)])
    to_clear = math.ceil(HEALTHY_CLEARED * well.sum())
    cut = clearable[to_clear - 1 : to_clear + 1].mean() if to_clear < len(clearable) else policy.refer
    return dataclasses.replace(policy, possible_retinopathy=float(cut)).capped()


def cataract_thresholds(inputs: DecisionInputs, table: pd.DataFrame) -> dict[str, Any]:
    """Choose cataract's two thresholds on a table of cataracts and normal eyes."""
    normal = (table["cataract"] == 0).to_numpy(bool)
    cataract = [finding for finding in REVIEWED_FINDINGS if finding.name == "cataract"]
    return {
        "refer_cataract": _referral_for_cataract(inputs, normal),
        **_review_thresholds(inputs, cataract, normal),
    }


def _referral_for_cataract(inputs: DecisionInputs, absent: NDArray[np.bool_]) -> float:
    return _at_most_even(inputs.findings["cataract"], absent, 0.01)


def _review_thresholds(
    inputs: DecisionInputs, findings: Iterable[Finding], well: NDArray[np.bool_]
) -> dict[str, Any]:
    return {
        finding.review_threshold: _at_most_even(
            inputs.findings[finding.name], well, finding.false_positive_rate
        )
        for finding in findings
        if finding.review_threshold in Policy.__dataclass_fields__
    }


def _at_most_even(values: Value, among: NDArray[np.bool_], share: float) -> float:
    """Return the threshold that flags this share, unless it would let a likely finding pass."""
    return min(_flagging(values, among, share), NEVER_CLEARED)


def _flagging(values: Value, among: NDArray[np.bool_], share: float) -> float:
    """Return the threshold that this share of these cases reach."""
    return float(np.quantile(np.asarray(values)[among], 1 - share))


def _youden(truth: NDArray[np.bool_], score: NDArray[np.float64]) -> float:
    """Return the threshold with the greatest sum of sensitivity and specificity."""
    fpr, tpr, thresholds = roc_curve(truth, score)
    return float(thresholds[1:][np.argmax((tpr - fpr)[1:])])  # The first is infinite.
