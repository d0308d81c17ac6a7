"""Say how probable it is that each region is a lesion."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from posterior_pole.inference.lesions.regions import Region
from posterior_pole.models.lesions.bundle import Confidence

SHOWN_FROM = 0.2
"""A region that is less probable than this is not even shown as doubtful."""


def evidence_for(regions: list[Region]) -> NDArray[np.float64]:
    """Return a row per region of one eye: its peak's log odds, its log area, and how much else there is.

    A spot among many others is far likelier to be a lesion than the only one in its eye.
    """
    peaks = np.array([region.peak for region in regions]).clip(max=0.999)
    areas = np.array([len(region.rows) for region in regions])
    support = peaks**4
    return np.stack([logit(peaks), np.log(areas), np.log1p(support.sum() - support)], axis=1)


def probabilities_of(regions: list[Region], confidence: Confidence) -> NDArray[np.float64]:
    """Return the probability of each region of one eye."""
    kinds = [region.kind for region in regions]
    slopes, intercepts = np.array(confidence.slopes)[kinds], np.array(confidence.intercepts)[kinds]
    return np.asarray(expit((evidence_for(regions) * slopes).sum(axis=1) + intercepts))
