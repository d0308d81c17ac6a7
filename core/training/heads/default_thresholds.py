"""Choose the default policy on `val`."""

import dataclasses
import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from posterior_pole.evaluation.cohorts import fundus, healthy
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.policy import NEVER_CLEARED, Policy
from posterior_pole.terms import REFERABLE_FROM

HEALTHY_CLEARED = 0.8
PROLIFERATIVE_CAUGHT = 0.9
LEAST_URGENT = 0.05
"""An overconfident model would otherwise call an eye urgent at a probability of almost nothing."""


def choose_policy(inputs: DecisionInputs, table: pd.DataFrame) -> Policy:
    """Each lesser threshold may hold back a small share of healthy eyes; retinopathy gets all the rest."""
    well, grade = healthy(table), table["dr_grade"].to_numpy()

    def absent(finding: str) -> NDArray[np.bool_]:
        known = (table[finding] == 0).to_numpy(bool)
        return known if known.any() else well

    graded = ~np.isnan(grade)
    worst = np.asarray(inputs.severe)[grade == np.nanmax(grade)]
    policy = Policy(
        not_fundus=0.5,
        unfamiliar=_flagging(inputs.unfamiliarity, fundus(table), 0.01),
        ungradable=_possible(inputs.ungradable, absent("ungradable"), 0.025),
        urgent=max(LEAST_URGENT, float(np.quantile(worst, 1 - PROLIFERATIVE_CAUGHT, method="lower"))),
        refer=_youden(grade[graded] >= REFERABLE_FROM, np.asarray(inputs.referable)[graded]),
        uncertain=_flagging(inputs.entropy, well, 0.05),
        possible_retinopathy=1.0,
        **_cataract(inputs, absent("cataract"), well),
        possible_dme=_possible(inputs.dme, well, 0.01),
        possible_glaucoma=_possible(inputs.glaucoma, well, 0.015),
        possible_amd=_possible(inputs.amd, well, 0.01),
        possible_other_disease=_possible(inputs.other_disease, well, 0.015),
    )
    clearable = np.sort(np.asarray(inputs.referable)[well & (policy.decide_all(inputs) == Decision.ROUTINE)])
    to_clear = math.ceil(HEALTHY_CLEARED * well.sum())
    cut = clearable[to_clear - 1 : to_clear + 1].mean() if to_clear < len(clearable) else policy.refer
    return dataclasses.replace(policy, possible_retinopathy=min(float(cut), NEVER_CLEARED))


def cataract_thresholds(inputs: DecisionInputs, table: pd.DataFrame) -> dict[str, Any]:
    """For a table of cataracts and normal eyes."""
    normal = (table["cataract"] == 0).to_numpy(bool)
    return _cataract(inputs, normal, normal)


def _cataract(inputs: DecisionInputs, absent: NDArray[np.bool_], well: NDArray[np.bool_]) -> dict[str, Any]:
    return {
        "refer_cataract": _possible(inputs.cataract, absent, 0.01),
        "possible_cataract": _possible(inputs.cataract, well, 0.04),
    }


def _possible(values: Value, among: NDArray[np.bool_], share: float) -> float:
    return min(_flagging(values, among, share), NEVER_CLEARED)


def _flagging(values: Value, among: NDArray[np.bool_], share: float) -> float:
    """The threshold that this share of these cases reach."""
    return float(np.quantile(np.asarray(values)[among], 1 - share))


def _youden(truth: NDArray[np.bool_], score: NDArray[np.float64]) -> float:
    """The threshold with the greatest sum of sensitivity and specificity."""
    false_alarms, caught, thresholds = roc_curve(truth, score)
    return float(thresholds[1:][np.argmax((caught - false_alarms)[1:])])  # The first is infinite.
