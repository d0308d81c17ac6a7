"""Measure the uncertainty of class probabilities `(..., draws, classes)`, for one photograph or many."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

Floats = NDArray[np.float64]


def entropy(draws: Floats) -> Floats:
    """Return the entropy of the mean of the draws, divided by its greatest possible value."""
    return np.asarray(entr(draws.mean(axis=-2)).sum(axis=-1) / np.log(draws.shape[-1]))


def aleatoric(draws: Floats) -> Floats:
    within = entr(draws).sum(axis=-1).mean(axis=-1) / np.log(draws.shape[-1])
    return np.asarray(np.minimum(within, entropy(draws)))


def interval(draws: Floats, level: float) -> Floats:
    """Return the central credible interval as `(2, ..., classes)`, low then high."""
    if not 0 < level < 1:
        raise ValueError(f"level is {level}; give a share between 0 and 1, such as 0.95")
    return np.asarray(np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=-2))
