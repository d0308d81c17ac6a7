"""A Bayesian linear regression from the trunk's features to a cataract's score."""

from dataclasses import dataclass, field

from torch import Tensor


@dataclass(frozen=True, eq=False)
class SeverityModel:
    weight: Tensor = field(repr=False)
    bias: Tensor = field(repr=False)
    deviations: Tensor = field(repr=False)
    """These are draws from the weights' posterior, less its mean: `(draws, features)`."""
    noise: Tensor
    """This is the standard deviation of graders' scores that the weights' posterior leaves unexplained."""

    def predict(self, standardised: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and the standard deviation of the score, before it is clipped to its scale."""
        variance = (standardised @ self.deviations.T).square().mean(-1) + self.noise**2
        return standardised @ self.weight + self.bias, variance.sqrt()
