"""Prune channels and round weights, while the remaining weights make up for each loss by least squares.

Both are forms of the optimal brain surgeon (Hassibi and Stork 1993); the rounding is known as GPTQ.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from posterior_pole.models.trunk_layers import BLOCKS, Layer, Layers
from posterior_pole.training.quantisation.calibration import as_layer, as_matrix, damped

LARGEST_WEIGHT = 64
"""Without VNNI, a processor adds two products of a byte and a weight in 16 bits. These never overflow."""
DAMPING = 1e-4


def pruned(layers: Layers, moments: Mapping[str, Tensor], widths: Sequence[int]) -> Layers:
    """Narrow the bottlenecks of each block to its width."""
    layers = dict(layers)
    for block, (depth, width) in enumerate(zip(BLOCKS, widths, strict=True), 1):
        for number in range(1, depth + 1):
            bottleneck, growth = f"{block}.{number}.bottleneck", f"{block}.{number}.growth"
            kept, layers[growth] = with_fewer_inputs(layers[growth], moments[growth], width)
            layers[bottleneck] = Layer(*(part[kept] for part in layers[bottleneck]))
    return layers


def with_fewer_inputs(layer: Layer, moments: Tensor, width: int) -> tuple[list[int], Layer]:
    """Drop the input channel that is least missed, until `width` are left. Return those, and the layer."""
    matrix, inverse = as_matrix(layer).double(), damped(moments, DAMPING).inverse()
    columns = torch.arange(len(inverse) - 1, device=matrix.device).view(layer.weight.shape[1], -1)
    kept = list(range(len(columns)))
    while len(kept) > width:
        groups = columns[kept]
        precisions, weights = inverse[groups[:, :, None], groups[:, None]].inverse(), matrix.T[groups]
        weakest = int((weights * (precisions @ weights)).sum((1, 2)).argmin())
        group = columns[kept.pop(weakest)]
        correction = precisions[weakest] @ inverse[group]
        matrix, inverse = matrix - matrix[:, group] @ correction, inverse - inverse[:, group] @ correction
    return kept, as_layer(torch.cat([matrix[:, columns[kept].flatten()], matrix[:, -1:]], 1), layer)


def with_whole_weights(layer: Layer, moments: Tensor) -> tuple[Layer, Tensor]:
    """Return a convolution whose weights are whole numbers, and the size of each output's unit."""
    matrix, moments = as_matrix(layer).double().cpu(), damped(moments, DAMPING).cpu()
    unit = matrix[:, :-1].abs().amax(1).clamp(min=1e-12) / LARGEST_WEIGHT
    # The liveliest inputs go first, while most others can still make up for them. The bias is never rounded.
    liveliest = (moments.diagonal() - moments[-1] ** 2)[:-1].argsort(descending=True)
    order = torch.cat([liveliest, torch.tensor([len(liveliest)])])
    factor = torch.linalg.cholesky(moments[order][:, order].inverse(), upper=True)
    spread, columns = (factor / factor.diagonal()[:, None]).numpy(), (matrix.T / unit)[order].numpy()
    errors = 0 * columns
    for at in range(len(columns)):
        columns[at] -= spread[:at, at] @ errors[:at]
        if at < len(liveliest):
            whole = columns[at].round().clip(-LARGEST_WEIGHT, LARGEST_WEIGHT)
            errors[at], columns[at] = columns[at] - whole, whole
    weight, bias = as_layer(torch.from_numpy(columns)[order.argsort()].T, layer)
    return Layer(weight.to(torch.int8), bias * unit.float()), unit.float()
