"""Round weights one input at a time, while the rest make up for each error: GPTQ (Frantar and others)."""

import torch
from torch import Tensor

from posterior_pole.models.trunk_layers import Layer
from posterior_pole.training.quantisation.calibration import as_layer, as_matrix, damped

LARGEST_WEIGHT = 64
"""Without VNNI, a processor adds two products of a byte and a weight in 16 bits. These never overflow."""
DAMPING = 1e-4


def with_whole_weights(layer: Layer, moments: Tensor) -> tuple[Layer, Tensor]:
    """Return a convolution whose weights are whole numbers, and the size of each output's unit."""
    matrix, moments = as_matrix(layer).double(), damped(moments, DAMPING)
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
