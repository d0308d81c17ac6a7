"""Narrow the bottlenecks where that saves the most multiplications for the least harm.

Channels are ranked as by the optimal brain surgeon (Hassibi and Stork 1993), and the layer that read them
is refitted to the others by least squares.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from posterior_pole.models.trunk_layers import Layer, Layers
from posterior_pole.training.quantisation.calibration import as_layer, as_matrix, damped
from posterior_pole.training.quantisation.simulation import Simulation

GROUP = 16
"""Processors convolve this many channels at once, so a bottleneck keeps a multiple of it."""
DAMPING = 1e-4


class Stake(NamedTuple):
    """This is the loss's squared gradient at each output channel of a layer, and the size of its map."""

    sensitivity: Tensor
    cells: int


def stakes(
    layers: Layers, batches: Iterable[Tensor], loss: Callable[[Tensor, Tensor], Tensor]
) -> dict[str, Stake]:
    """Measure each layer that reads a bottleneck. `loss` takes pictures and their feature maps."""
    outputs: dict[str, Tensor] = {}
    sums: dict[str, Tensor] = {}

    def observe(name: str, _: Tensor, output: Tensor) -> None:
        if name.endswith("growth"):
            outputs[name] = output

    for batch in batches:
        maps = Simulation(layers, in_bytes=True, observe=observe)(batch.float().clone().requires_grad_())
        gradients = torch.autograd.grad(loss(batch, maps), list(outputs.values()))
        for name, gradient in zip(outputs, gradients, strict=True):
            sums[name] = gradient.double().square().sum((0, 2, 3)) + sums.get(name, 0)
    return {name: Stake(total, outputs[name][0, 0].numel()) for name, total in sums.items()}


def pruned(
    layers: Layers, moments: Mapping[str, Tensor], at_stake: Mapping[str, Stake], keep: float
) -> tuple[Layers, dict[str, Tensor]]:
    """Drop groups of channels until the dense layers need only the share `keep` of their multiplications.

    Return the narrower layers, and the moments of their inputs.
    """
    orders, groups, whole = {}, [], 0
    for name, (sensitivity, cells) in at_stake.items():
        orders[name], harms = weakest_first(layers[name], moments[name], sensitivity)
        cost = cells * (layers[_bottleneck(name)].weight[0].numel() + layers[name].weight[:, 0].numel())
        whole += cost * len(harms)
        prices = harms.view(-1, GROUP).sum(1).cummax(0).values[:-1] / cost
        groups += [(price, name, GROUP * cost) for price in prices.tolist()]
    left = whole
    for _, name, saving in sorted(groups):
        if left <= keep * whole:
            break
        orders[name], left = orders[name][GROUP:], left - saving
    narrowed, remaining = dict(layers), dict(moments)
    for name, order in orders.items():
        kept = order.sort().values
        narrowed[name] = with_only_inputs(layers[name], moments[name], kept)
        narrowed[_bottleneck(name)] = Layer(*(part[kept] for part in layers[_bottleneck(name)]))
        columns = _columns_with_bias(layers[name], kept)
        remaining[name] = moments[name][columns][:, columns]
    return narrowed, remaining


def weakest_first(layer: Layer, moments: Tensor, sensitivity: Tensor) -> tuple[Tensor, Tensor]:
    """Return the input channels in the order in which to drop them, and the harm that each then adds."""
    matrix = as_matrix(layer).double() * sensitivity.sqrt()[:, None]
    inverse, columns = damped(moments, DAMPING).inverse(), _columns(layer)
    left = torch.arange(len(columns), device=matrix.device)
    order, harms = [], []
    while len(left):  # Nothing in here waits for a GPU.
        groups = columns[left]
        precisions, weights = (
            torch.linalg.inv_ex(inverse[groups[:, :, None], groups[:, None]])[0],
            matrix.T[groups],
        )
        harm, ranks = (weights * (precisions @ weights)).sum((1, 2)).sort()
        group = groups[ranks[:1]][0]
        correction = precisions[ranks[:1]][0] @ inverse[group]
        for each in (matrix, inverse):
            each.addmm_(each[:, group], correction, alpha=-1)
        order.append(left[ranks[:1]])
        harms.append(harm[:1])
        left = left[ranks[1:]]
    return torch.cat(order), torch.cat(harms)


def with_only_inputs(layer: Layer, moments: Tensor, kept: Tensor) -> Layer:
    """Return the convolution of the `kept` input channels whose outputs are nearest to the layer's."""
    moments, columns = damped(moments, DAMPING), _columns_with_bias(layer, kept)
    fitted = torch.linalg.solve(moments[columns][:, columns], moments[columns] @ as_matrix(layer).double().T)
    return as_layer(fitted.T, layer)


def _columns(layer: Layer) -> Tensor:
    """Return the columns of the layer's matrix that belong to each input channel."""
    return torch.arange(layer.weight[0].numel(), device=layer.weight.device).view(layer.weight.shape[1], -1)


def _columns_with_bias(layer: Layer, kept: Tensor) -> Tensor:
    return torch.cat([_columns(layer)[kept].flatten(), kept.new_tensor([layer.weight[0].numel()])])


def _bottleneck(growth: str) -> str:
    return growth.replace("growth", "bottleneck")
