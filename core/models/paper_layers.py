"""These layers are random only inside `drawing`, so nobody need call `train()` on a shared network."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import cast

import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import conv2d, linear, softplus

from posterior_pole.models.head_layers import perturbation, raw_scale_of
from posterior_pole.models.priors import Prior
from posterior_pole.options import Estimator

_DRAWING: ContextVar[tuple[Generator, Estimator] | None] = ContextVar("drawing", default=None)


@contextmanager
def drawing(generator: Generator, estimator: Estimator = "flipout") -> Iterator[None]:
    """Make networks sample their weights on this thread. Otherwise they use their mean weights."""
    token = _DRAWING.set((generator, estimator))
    try:
        yield
    finally:
        _DRAWING.reset(token)


def drop_out_after(layer: nn.Module, rate: float) -> None:
    """Add MC dropout (Gal and Ghahramani 2016) as a hook, which leaves the weights' names alone."""

    def drop(_: nn.Module, __: object, outputs: Tensor) -> Tensor:
        if (state := _DRAWING.get()) is None:
            return outputs
        return outputs * torch.empty_like(outputs).bernoulli_(1 - rate, generator=state[0]).div_(1 - rate)

    layer.register_forward_hook(drop)


class Variational(nn.Module):
    """This layer has a mean-field Gaussian over its weights and bias (Blundell and others 2015).

    The prior is centred on zero or, if `centred`, on the weights that the layer has now.
    """

    def __init__(
        self, layer: nn.Conv2d | nn.Linear, prior: Prior, scale: float, centred: bool = False
    ) -> None:
        super().__init__()
        self.layer, self.prior = layer, prior
        means = dict(layer.named_parameters())
        raw = raw_scale_of(scale)
        self.raw_scale = nn.ParameterDict({name: torch.full_like(mean, raw) for name, mean in means.items()})
        for name, mean in means.items():  # Only training needs it, so it is not saved.
            self.register_buffer(
                f"{name}_centre", mean.detach().clone() if centred else torch.zeros(()), False
            )

    def forward(self, inputs: Tensor) -> Tensor:
        if (state := _DRAWING.get()) is None:
            return cast(Tensor, self.layer(inputs))
        layer, (generator, estimator) = self.layer, state
        apply = (
            partial(conv2d, stride=layer.stride, padding=layer.padding)
            if isinstance(layer, nn.Conv2d)
            else linear
        )
        if estimator == "reparameterisation":
            return apply(inputs, *self._draw(1, generator))
        if len(inputs) > 1 and inputs.stride(0) == 0:
            # One picture is repeated, so one wide layer gives each copy a draw of its own.
            wide = apply(inputs[:1], *self._draw(len(inputs), generator))
            return torch.unflatten(wide[0], 0, (len(inputs), -1))
        outputs: Tensor = layer(inputs) + perturbation(
            apply, inputs, softplus(self.raw_scale["weight"]), estimator, generator
        )
        if "bias" in self.raw_scale:
            noise = torch.randn(outputs.shape[:2], generator=generator, device=inputs.device)
            noise = noise * softplus(self.raw_scale["bias"])
            outputs = outputs + noise.reshape(*noise.shape, *[1] * (outputs.ndim - 2))
        return outputs

    def _draw(self, draws: int, generator: Generator) -> Iterator[Tensor]:
        """Yield draws of the weight, and then of any bias, joined along the outputs."""
        for name, mean in self.layer.named_parameters():
            noise = torch.randn(draws, *mean.shape, generator=generator, device=mean.device)
            yield (mean + softplus(self.raw_scale[name]) * noise).flatten(0, 1)

    @torch.no_grad()
    def widen(self, factor: float) -> None:
        """Multiply every scale by `factor`."""
        for raw in self.raw_scale.values():
            scale = softplus(raw) * factor
            raw.copy_(scale + torch.log(-torch.expm1(-scale)))

    def offsets_and_raw_scales(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each parameter's distance from the prior's centre, and its raw scales, both flattened."""
        for name, mean in self.layer.named_parameters():
            yield (mean - self.get_buffer(f"{name}_centre")).flatten(), self.raw_scale[name].flatten()


def raw_scales(network: nn.Module) -> list[Tensor]:
    """Return the parameters whose softplus is the scale of each variational weight."""
    return [one for name, one in network.named_parameters() if "raw_scale" in name]


def total_kl(network: nn.Module, generator: Generator) -> Tensor | float:
    """Sum the KL divergence of every variational layer, however deeply it is nested.

    Layers that share a prior are joined, which saves a DenseNet thousands of small kernels.
    """
    by_prior: defaultdict[Prior, list[tuple[Tensor, Tensor]]] = defaultdict(list)
    for layer in network.modules():
        if isinstance(layer, Variational):
            by_prior[layer.prior].extend(layer.offsets_and_raw_scales())
    total: Tensor | float = 0.0
    for prior, pairs in by_prior.items():
        offsets, raw = map(torch.cat, zip(*pairs, strict=True))
        total = total + prior.kl(offsets, softplus(raw), generator)
    return total
