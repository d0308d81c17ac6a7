"""Run the trunk's plain layers in PyTorch, either in floats or rounded to bytes as a processor will."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, conv2d, hardtanh, max_pool2d, pad

from posterior_pole.models.trunk_layers import (
    BORDER,
    BORDER_COLOUR,
    Layers,
    is_rectified,
    is_rounded,
    run_trunk,
    stride_and_padding,
)

Observer = Callable[[str, Tensor, Tensor], None]
"""It is shown each layer's name, its input, and its output before the activation."""


@dataclass(frozen=True)
class Simulation:
    layers: Layers
    in_bytes: bool
    observe: Observer | None = None

    def __call__(self, pictures: Tensor) -> Tensor:
        """Map RGB `(pictures, side, side, 3)` to feature maps."""
        planes = [
            pad(plane, [BORDER] * 4, value=colour)
            for plane, colour in zip(pictures.float().unbind(-1), BORDER_COLOUR, strict=True)
        ]
        return run_trunk(self, torch.stack(planes, -1).permute(0, 3, 1, 2))

    def layer(self, name: str, maps: Tensor) -> Tensor:
        weight, bias = self.layers[name]
        if weight.ndim == 1:
            output = torch.addcmul(bias[:, None, None], maps, weight[:, None, None])
        else:
            output = conv2d(maps, weight, bias, *stride_and_padding(name))
        if self.observe:
            self.observe(name, maps, output)
        if self.in_bytes and is_rounded(name):
            return _rounded(hardtanh(output, 0, 255))
        return output.relu() if is_rectified(name) else output

    def join(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([first, second], 1)

    def max_pool(self, maps: Tensor) -> Tensor:
        return max_pool2d(maps, 3, 2, 1)

    def average_pool(self, maps: Tensor) -> Tensor:
        means = avg_pool2d(maps, 2)
        return _rounded(means) if self.in_bytes else means


def _rounded(values: Tensor) -> Tensor:
    """Round in place, unseen by autograd, so that gradients pass straight through."""
    values.detach().round_()
    return values
