"""Tell whether the int8 trunk's rounding or clipping could have changed a decision."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch
from scipy.special import expit, logit
from torch.nn.functional import linear

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.models.trunk_layers import Layer
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import DecisionInputs, Value
from posterior_pole.referral.policy import Policy, is_spoilt
from posterior_pole.referral.visit_rule import UNREADABLE, is_suspect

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
    with on_one_core():
        outputs = linear(torch.from_numpy(colours).float(), stem.weight.sum((2, 3)), stem.bias)
        return bool((outputs > 255).sum(0).max() > MOST_CLIPPED * len(colours))


def is_close_call(policy: Policy, inputs: DecisionInputs) -> bool:
    """Return whether a photograph's decision changes if all that the trunk says of it is a little off."""
    if inputs.unfamiliarity >= LOOKS_FAMILIAR * policy.unfamiliar:
        return True
    return len(set(_outcomes(policy, _moved(inputs)))) > 1


def _outcomes(policy: Policy, inputs: DecisionInputs) -> Iterator[tuple[object, ...]]:
    """Yield each decision with what else can clear a visit: another field's macula, or a retake."""
    triggers, decisions = policy.triggers(inputs), policy.decide_all(inputs)
    with_macula = policy.decide_all(replace(inputs, macula_in_view=1.0))
    spoilt = (decisions == Decision.UNCERTAIN) & is_spoilt(triggers, inputs)
    shows_disease = triggers.see_first | is_suspect(inputs.severe + inputs.referable)
    may_be_superseded = (spoilt | np.isin(decisions, UNREADABLE)) & ~shows_disease
    return zip(decisions, with_macula, may_be_superseded, strict=True)


def _moved(inputs: DecisionInputs) -> DecisionInputs:
    """Return one photograph's inputs three times: moved down, as they are, and moved up."""
    ways = np.array([-1.0, 0.0, 1.0])

    def chance(value: Value) -> Value:
        return np.asarray(expit(logit(np.clip(value, 0, 1)) + ways * LOG_ODDS))

    size = 1 + ways * SHARE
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
