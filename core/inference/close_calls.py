"""Tell whether the int8 trunk's rounding could have changed a decision."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.policy import Policy

LOG_ODDS = 0.2
"""Rounding moves the log odds of a probability with a standard deviation of up to half of this."""
SHARE = 0.04
"""It seldom moves a measure of uncertainty, damage or unfamiliarity by more than this share of itself."""


def is_close_call(policy: Policy, inputs: DecisionInputs) -> bool:
    """Return whether a photograph's decision changes if all that the trunk says of it is a little off."""
    return len({policy.decide_all(_moved(inputs, way)).item() for way in (-1, 0, 1)}) > 1


def _moved(inputs: DecisionInputs, way: int) -> DecisionInputs:
    def chance(value: Value) -> float:
        return float(expit(logit(np.clip(value, 0, 1)) + way * LOG_ODDS))

    size = 1 + way * SHARE
    return replace(
        inputs,
        referable=chance(inputs.referable),
        severe=chance(inputs.severe),
        findings={name: chance(value) for name, value in inputs.findings.items()},
        causes={name: chance(value) for name, value in inputs.causes.items()},
        entropy=size * inputs.entropy,
        epistemic=size * inputs.epistemic,
        deviation=size * inputs.deviation,
        unfamiliarity=size * inputs.unfamiliarity,
        damage=size * inputs.damage,
    )
