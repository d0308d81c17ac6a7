"""The feature space describes where the training photographs lie among the trunk's features."""

from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

RIDGE = 0.05
SMALLEST_DEVIATION = 0.02
"""Over a third of the features never fire on a retina, and so have no deviation to divide by."""


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    mean: Tensor = field(repr=False)
    deviation: Tensor = field(repr=False)
    whitening: Tensor = field(repr=False)

    @classmethod
    def fit(cls, features: Tensor, weights: Tensor) -> Self:
        """Fit it to `(photographs, features)`, with a weight for each photograph."""
        features, weights = features.double(), weights.double()
        mean = weights @ features / weights.sum()
        covariance = torch.cov(features.T, aweights=weights)
        deviation = covariance.diagonal().sqrt().clamp(min=SMALLEST_DEVIATION)
        variances, axes = torch.linalg.eigh(covariance / deviation.outer(deviation))
        return cls(mean.float(), deviation.float(), (axes / (variances + RIDGE).sqrt()).float())

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation

    def unfamiliarity(self, features: Tensor) -> Tensor:
        """Return the Mahalanobis distance from the training photographs (Lee and others 2018)."""
        return (self.standardise(features) @ self.whitening).square().sum(-1).sqrt()
