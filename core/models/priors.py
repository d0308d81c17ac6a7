"""Each prior is centred on zero, and knows its divergence from a mean-field Gaussian posterior."""

import math
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Generator, Tensor


class Prior(Protocol):
    def kl(self, mean: Tensor, scale: Tensor, generator: Generator) -> Tensor:
        """Return KL(N(mean, scale²) ‖ prior), summed over the weights."""


@dataclass(frozen=True)
class NormalPrior:
    scale: float | Tensor

    def kl(self, mean: Tensor, scale: Tensor, generator: Generator) -> Tensor:
        """Return the divergence in closed form (Kingma and Welling 2014, appendix B)."""
        variance = (scale / self.scale) ** 2
        return 0.5 * (variance + (mean / self.scale) ** 2 - 1 - variance.log()).sum()


@dataclass(frozen=True)
class SpikeAndSlabPrior:
    """This is an even mixture of a narrow and a wide Gaussian (Blundell and others 2015, equation 7)."""

    spike: float
    slab: float
    samples: int = 8

    @classmethod
    def around(cls, scale: float) -> SpikeAndSlabPrior:
        """The cataract paper's slab is ten times as wide as its spike."""
        return cls(spike=scale / math.sqrt(10), slab=scale * math.sqrt(10))

    def log_density(self, weights: Tensor) -> Tensor:
        spike, slab = (-0.5 * (weights / scale) ** 2 - math.log(scale) for scale in (self.spike, self.slab))
        return torch.logaddexp(spike, slab) - math.log(2 * math.sqrt(2 * math.pi))

    def kl(self, mean: Tensor, scale: Tensor, generator: Generator) -> Tensor:
        """Return an unbiased estimate: the entropy is exact, and the cross-entropy is sampled."""
        noise = torch.randn(self.samples, *mean.shape, generator=generator, device=mean.device)
        entropy = scale.log() + 0.5 * math.log(2 * math.pi * math.e)
        return -(entropy + self.log_density(mean + scale * noise).mean(0)).sum()
