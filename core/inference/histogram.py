"""Bin draws on a log-odds scale, on which a near-certain class is as readable as a doubtful one."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from posterior_pole.inference.posterior import Probability
from posterior_pole.inference.uncertainty import Floats

SUREST = 1e-4
"""Probabilities nearer than this to 0 or 1 stand at the scale's ends."""
REACH = float(logit(1 - SUREST))
EDGES = np.linspace(-REACH, REACH, 47)
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2
CENTRE_PROBABILITIES = expit(CENTRES)
TICKS = {0.001: "0.1%", 0.05: "5%", 0.5: "50%", 0.95: "95%", 0.999: "99.9%"}


def position(probability: ArrayLike) -> Floats:
    return np.asarray(logit(np.asarray(probability, float)).clip(-REACH, REACH))


def across(probability: ArrayLike) -> Floats:
    """Return where a probability lies along the log-odds axis, from 0 to 1."""
    return (position(probability) / REACH + 1) / 2


def counts(probability: Probability) -> Floats:
    """Count the draws that fall around each of `CENTRES`."""
    return np.histogram(position(probability.draws), EDGES)[0].astype(float)
