"""The trunk is the fine-tuned DenseNet-121 that all heads share. Importing this module is slow."""

from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn
from torchvision.models import densenet121

from posterior_pole.models.trunk_layers import IMAGENET_DEVIATION, IMAGENET_MEAN


class Trunk(nn.Module):
    """It maps RGB `(pictures, side, side, 3)` to feature maps `(pictures, 1024, side / 32, side / 32)`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.features: nn.Module = densenet121().features
        for name, values in (("mean", IMAGENET_MEAN), ("deviation", IMAGENET_DEVIATION)):
            self.register_buffer(name, 255 * torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    @classmethod
    def frozen(cls, weights: Mapping[str, Tensor]) -> Self:
        with torch.random.fork_rng(devices=[]):  # Building a network draws from the caller's generator.
            trunk = cls()
        trunk.load_state_dict(weights)
        return trunk.eval().requires_grad_(False)

    @classmethod
    def streamlined(cls, weights: Mapping[str, Tensor]) -> Self:
        """Return the same function, rearranged to be quicker and to lose less in half precision."""
        trunk = cls.frozen(weights)
        layers: dict[str, Any] = dict(trunk.features.named_children())
        for name, layer in layers.items():
            if name.startswith("transition"):  # Averaging commutes with a 1x1 convolution, and quarters it.
                trunk.features.add_module(name, nn.Sequential(layer.norm, layer.relu, layer.pool, layer.conv))
        # A byte less a whole number, over a power of two, is exact in bf16. Any other input is rounded
        # by up to half a grey level, which the trunk reads as grain.
        mean, deviation = trunk.mean.round(), torch.full_like(trunk.deviation, 64)
        stem = layers["conv0"].weight
        layers["norm0"].running_mean += (stem * (trunk.mean - mean) / trunk.deviation).sum((1, 2, 3))
        stem *= deviation / trunk.deviation
        trunk.mean, trunk.deviation = mean, deviation
        return trunk

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.features((pictures.permute(0, 3, 1, 2).float() - self.mean) / self.deviation)
        return maps
