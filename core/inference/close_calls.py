"""Tell whether the int8 trunk's rounding or clipping could have changed a decision."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.special import expit, logit

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.models.trunk_layers import Layer
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.policy import Policy

LOG_ODDS = 0.2
"""Rounding moves the log odds of a probability with a standard deviation of up to half of this."""
SHARE = 0.04
"""It seldom moves a measure of uncertainty or damage by more than this share of itself."""
LOOKS_FAMILIAR = 0.85
"""Clipping makes a strange picture look familiar, so int8 is trusted only up to this share of that gate."""
MOST_CLIPPED = 0.005


def has_strange_colours(stem: Layer, pixels: Pixels) -> bool:
    """Return whether the first layer clips a picture's colours, which would hide how unusual they are."""
    colours = cv2.resize(pixels, (56, 56), interpolation=cv2.INTER_AREA).reshape(-1, 3)
    outputs = np.einsum("pc,oc->po", colours, stem.weight.numpy().sum((2, 3))) + stem.bias.numpy()
    return bool((outputs > 255).mean(0).max() > MOST_CLIPPED)


def is_close_call(policy: Policy, inputs: DecisionInputs) -> bool:
    """Return whether a photograph's decision changes if all that the trunk says of it is a little off."""
    if inputs.unfamiliarity >= LOOKS_FAMILIAR * policy.unfamiliar:
        return True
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
        damage=size * inputs.damage,
    )
