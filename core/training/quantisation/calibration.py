"""Measure what each layer sees, and rescale the layers so that each channel fills a byte."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad, unfold

from posterior_pole.models.trunk_layers import (
    FINAL,
    Layer,
    Layers,
    is_rectified,
    run_trunk,
    stride_and_padding,
)
from posterior_pole.training.quantisation.simulation import Simulation

UNCLIPPED = 0.97
"""A channel's range holds all of its values in this share of the pictures."""
HEADROOM = {"3": 1.5, "4": 2.0}
"""Ranges are this much wider in these blocks, where clipping a peak costs more than rounding does."""
SAMPLES_ACROSS = 14


@torch.no_grad()
def in_bytes(layers: Layers, batches: Iterable[Tensor], unclipped: float = UNCLIPPED) -> Layers:
    """Return layers that compute the same features, with every other output running from 0 to 255."""
    seen: dict[str, list[Tensor]] = defaultdict(list)

    def observe(name: str, _: Tensor, output: Tensor) -> None:
        seen[name].append(torch.stack([output.amin((2, 3)), output.amax((2, 3))]))

    for batch in batches:
        Simulation(layers, in_bytes=False, observe=observe)(batch)
    units = {}
    for name, extremes in seen.items():
        lowest, highest = torch.cat(extremes, 1)
        low, high = lowest.quantile(1 - unclipped, 0), highest.quantile(unclipped, 0)
        headroom = HEADROOM.get(name.partition(".")[0], 1)
        spare = (headroom - 1) * (high if is_rectified(name) else (high - low) / 2).clamp(min=0)
        low, high = low if is_rectified(name) else low - spare, high + spare
        zero = torch.zeros_like(low) if is_rectified(name) else low
        # A channel that seldom fires keeps some room, for the rare picture in which it does.
        reach = (high - zero).maximum((high - low) / 4).maximum(low.abs() / 100).clamp(min=1e-6)
        units[name] = torch.stack([zero, reach / 255])
    units[FINAL] = _plain_units(layers[FINAL].bias)
    rescaling = _Rescaling(layers, units)
    run_trunk(rescaling, units[FINAL][:, :3])
    return rescaling.rescaled


@torch.no_grad()
def input_moments(layers: Layers, batches: Iterable[Tensor]) -> dict[str, Tensor]:
    """Return the mean outer product of each convolution's input patch, which ends in a 1 for the bias."""
    sums: dict[str, Tensor] = {}

    def observe(name: str, maps: Tensor, _: Tensor) -> None:
        weight = layers[name].weight
        if weight.ndim > 1:
            stride = max(1, maps.shape[-1] // SAMPLES_ACROSS)
            patches = unfold(maps, weight.shape[-1], padding=stride_and_padding(name)[1], stride=stride)
            rows = pad(patches.mT.flatten(0, 1), (0, 1), value=1)
            sums[name] = (rows.T @ rows).double() + sums.get(name, 0)

    for batch in batches:
        Simulation(layers, in_bytes=True, observe=observe)(batch)
    return {name: total / total[-1, -1] for name, total in sums.items()}


def damped(moments: Tensor, share: float) -> Tensor:
    """Add a share of each input's variance, and that of rounding it, so that the moments can be inverted."""
    variance = moments.diagonal() - moments[-1] ** 2
    return moments + pad(share * variance[:-1] + 1 / 12, (0, 1)).diag()


def as_matrix(layer: Layer) -> Tensor:
    """Return a convolution's weights with a row for each output, and the bias as the last column."""
    return torch.cat([layer.weight.flatten(1), layer.bias[:, None]], 1)


def as_layer(matrix: Tensor, like: Layer) -> Layer:
    weight = matrix[:, :-1].reshape(len(matrix), -1, *like.weight.shape[2:])
    return Layer(weight.float(), matrix[:, -1].float())


def _plain_units(like: Tensor) -> Tensor:
    return torch.stack([torch.zeros_like(like), torch.ones_like(like)])


@dataclass
class _Rescaling:
    """This follows units through the trunk: each channel's value at byte 0, and the size of its step."""

    layers: Layers
    units: dict[str, Tensor]
    rescaled: Layers = field(default_factory=dict)

    def layer(self, name: str, maps: Tensor) -> Tensor:
        (weight, bias), (zero_in, step_in), (zero, step) = self.layers[name], maps, self.units[name]
        if weight.ndim == 1:
            weight, bias = weight * step_in / step, bias + weight * zero_in
        else:  # A convolution's input is rectified, so its zero is 0.
            weight = weight * step_in.view(1, -1, 1, 1) / step.view(-1, 1, 1, 1)
        self.rescaled[name] = Layer(weight, (bias - zero) / step)
        return self.units[name]

    def join(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([first, second], 1)

    def max_pool(self, maps: Tensor) -> Tensor:
        return maps

    average_pool = max_pool
