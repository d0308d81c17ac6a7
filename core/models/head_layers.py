"""These layers are trained into heads. Each starts from given weights, on which its prior is centred."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import linear, softplus

from posterior_pole.models.heads import Head
from posterior_pole.models.priors import Prior
from posterior_pole.options import Estimator


def raw_scale_of(scale: float) -> float:
    """Return the value whose softplus is this scale."""
    return math.log(math.expm1(scale))


class BayesianLinear(nn.Module, ABC):
    """The weights have a posterior, and the bias is a point estimate under a flat prior."""

    centre: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", weight.clone())
        self.weight = nn.Parameter(weight.clone())
        self.bias = nn.Parameter(bias.clone())

    @abstractmethod
    def forward(self, inputs: Tensor, generator: Generator) -> Tensor:
        """Return logits under one random draw of the weights."""

    @abstractmethod
    def penalty(self, generator: Generator) -> Tensor:
        """Return the prior's term of the loss, for the whole data set."""

    @abstractmethod
    def head(self) -> Head:
        """Return the head that has been learnt so far."""


class DropoutLinear(BayesianLinear):
    """This is MC dropout under a Gaussian prior (Gal and Ghahramani 2016). Rate 0 gives the MAP weights."""

    def __init__(self, weight: Tensor, bias: Tensor, prior_scale: float | Tensor, rate: float) -> None:
        super().__init__(weight, bias)
        self.prior_scale = prior_scale
        self.rate = rate

    def forward(self, inputs: Tensor, generator: Generator) -> Tensor:
        if self.rate:
            inputs = inputs * (torch.rand(inputs.shape, generator=generator) >= self.rate) / (1 - self.rate)
        return linear(inputs, self.weight, self.bias)

    def penalty(self, generator: Generator) -> Tensor:
        return 0.5 * (((self.weight - self.centre) / self.prior_scale) ** 2).sum()

    def head(self) -> Head:
        weight = self.weight.detach().clone()
        return Head(weight, torch.zeros_like(weight), self.bias.detach().clone(), torch.tensor(self.rate))


class VariationalLinear(BayesianLinear):
    """The weights have a mean-field Gaussian posterior (Blundell and others 2015)."""

    def __init__(
        self, weight: Tensor, bias: Tensor, prior: Prior, scale: float, estimator: Estimator = "flipout"
    ) -> None:
        super().__init__(weight, bias)
        self.prior = prior
        self.estimator = estimator
        self.raw_scale = nn.Parameter(torch.full_like(weight, raw_scale_of(scale)))

    @property
    def scale(self) -> Tensor:
        return softplus(self.raw_scale)

    def forward(self, inputs: Tensor, generator: Generator) -> Tensor:
        return linear(inputs, self.weight, self.bias) + perturbation(
            linear, inputs, self.scale, self.estimator, generator
        )

    def penalty(self, generator: Generator) -> Tensor:
        return self.prior.kl(self.weight - self.centre, self.scale, generator)

    def head(self) -> Head:
        return Head(
            self.weight.detach().clone(), self.scale.detach(), self.bias.detach().clone(), torch.tensor(0.0)
        )


def perturbation(
    apply: Callable[[Tensor, Tensor], Tensor],
    inputs: Tensor,
    scale: Tensor,
    estimator: Estimator,
    generator: Generator,
) -> Tensor:
    """Return what one draw of the weights adds to the output of their mean.

    `reparameterisation` draws one set of weights per batch. `flipout` (Wen and others 2018,
    equation 4) flips that draw's signs for each case, which lowers the gradient's variance.
    """
    noise = scale * torch.randn(scale.shape, generator=generator, device=scale.device)
    if estimator == "reparameterisation":
        return apply(inputs, noise)
    outputs = apply(inputs * _signs(inputs, generator), noise)
    return outputs * _signs(outputs, generator)


def _signs(like: Tensor, generator: Generator) -> Tensor:
    """Return a random sign for each case and channel."""
    shape = (*like.shape[:2], *[1] * (like.ndim - 2))
    return torch.randint(2, shape, generator=generator, dtype=like.dtype, device=like.device) * 2 - 1
