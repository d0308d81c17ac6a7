"""A posterior holds what a model believes about one photograph, as draws, and summarises them."""

import math
from dataclasses import dataclass, field

import numpy as np

from posterior_pole.inference import uncertainty
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.terms import percent

CREDIBLE_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Posterior:
    """The draws are class probabilities, one row for each sample of the weights: `(draws, classes)`.

    `entropy = aleatoric + epistemic` (Depeweg and others 2018), each from 0 to 1, and per class
    `variance = aleatoric_variance + epistemic_variance` (Kwon and others 2020).
    """

    draws: Floats = field(repr=False)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.draws.mean(axis=0))

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.epistemic_variance)

    def interval(self, level: float = CREDIBLE_LEVEL) -> Floats:
        """Return the central credible interval of each class: `(2, classes)`, low then high."""
        return uncertainty.interval(self.draws, level)

    @property
    def entropy_bits(self) -> float:
        return self.entropy * math.log2(self.draws.shape[1])

    @property
    def entropy(self) -> float:
        """Return the predictive entropy divided by its greatest value, log2(classes)."""
        return float(uncertainty.entropy(self.draws))

    @property
    def aleatoric(self) -> float:
        """Return the draws' mean entropy, which is the doubt that the photograph itself leaves."""
        return float(uncertainty.aleatoric(self.draws))

    @property
    def epistemic(self) -> float:
        """Return the mutual information between class and weights, which is how far the draws disagree."""
        return self.entropy - self.aleatoric

    @property
    def variance(self) -> Floats:
        return self.mean * (1 - self.mean)

    @property
    def aleatoric_variance(self) -> Floats:
        return np.asarray((self.draws * (1 - self.draws)).mean(axis=0))

    @property
    def epistemic_variance(self) -> Floats:
        return np.asarray(self.draws.var(axis=0))

    def __repr__(self) -> str:
        return f"Posterior({', '.join(str(self[index]) for index in range(self.draws.shape[1]))})"

    def __getitem__(self, index: int) -> Probability:
        return Probability(self.draws[:, index])

    def at_least(self, index: int) -> Probability:
        """Return the probability of this class or a later one."""
        return Probability(self.draws[:, index:].sum(axis=1).clip(0, 1))


@dataclass(frozen=True, eq=False)
class Probability:
    """The draws are one event's probability under each sample of the weights: `(draws,)`."""

    draws: Floats = field(repr=False)

    @property
    def posterior(self) -> Posterior:
        """Return the same belief over two classes, absent and present, for its entropies and variances."""
        return Posterior(np.stack([1 - self.draws, self.draws], axis=1))

    @property
    def mean(self) -> float:
        return float(self.draws.mean())

    @property
    def deviation(self) -> float:
        return float(self.posterior.deviation[1])

    def interval(self, level: float = CREDIBLE_LEVEL) -> tuple[float, float]:
        low, high = self.posterior.interval(level)[:, 1]
        return float(low), float(high)

    def as_text(self, level: float = CREDIBLE_LEVEL) -> str:
        """Return text such as "87% (71-96%)". The interval is rounded outwards; a single draw has none."""
        if len(self.draws) == 1:
            return percent(self.mean)
        low, high = self.interval(level)
        return f"{percent(self.mean)} ({math.floor(100 * low)}-{math.ceil(100 * high)}%)"

    def __str__(self) -> str:
        return self.as_text()

    def __repr__(self) -> str:
        low, high = self.interval()
        interval = f", {CREDIBLE_LEVEL:.0%} interval {low:.3g} to {high:.3g}" if len(self.draws) > 1 else ""
        return f"Probability({self.mean:.3g}{interval})"

    def __float__(self) -> float:
        return self.mean

    def __format__(self, style: str) -> str:
        return format(self.mean, style) if style.endswith(tuple("eEfFgG%")) else format(str(self), style)
