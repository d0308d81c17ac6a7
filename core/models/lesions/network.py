"""The network that gives each pixel a probability of each kind of lesion. Importing this module is slow."""

from collections.abc import Mapping
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import ResNet
from torchvision.models.resnet import BasicBlock

from posterior_pole.models.lesions import layout
from posterior_pole.models.lesions.layout import DEPTHS, OWN_TAPS, TRUNK_TAPS, WIDTHS
from posterior_pole.models.trunk import Trunk
from posterior_pole.terms import LESIONS

Encoders = Literal["both", "trunk", "own"]

RARE = -6.0
"""Training starts from this logit, since about one pixel in 400 belongs to a lesion of any one kind."""


class Encoder(nn.Module):
    """This runs a classifier's layers as far as its last tap, and returns each tap's output by stride."""

    def __init__(self, classifier: nn.Module, taps: Mapping[str, tuple[int, int]]) -> None:
        super().__init__()
        layers = list(classifier.named_children())
        last = max(index for index, (name, _) in enumerate(layers) if name in taps)
        for name, layer in layers[: last + 1]:
            self.add_module(name, layer)
        self.taps = taps

    def forward(self, maps: Tensor) -> dict[int, Tensor]:
        found = {}
        for name, layer in self.named_children():
            maps = layer(maps)
            if name in self.taps:
                found[self.taps[name][0]] = maps
        return found


class LesionNetwork(nn.Module):
    """A U-Net with two encoders, whose outputs one decoder adds up at each stride.

    The frozen trunk sees the picture at half size, and brings what it has learnt of many cameras. The first
    three stages of a ResNet-18, cut to one block each, see the local contrast at full size, and bring the
    detail.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, trunk_weights: Mapping[str, Tensor], encoders: Encoders = "both") -> None:
        super().__init__()
        trunk = Trunk.streamlined(trunk_weights)
        self.register_buffer("mean", trunk.mean, persistent=False)
        self.register_buffer("deviation", trunk.deviation, persistent=False)
        self.trunk = None if encoders == "own" else Encoder(trunk.features, TRUNK_TAPS)
        self.own = None if encoders == "trunk" else Encoder(ResNet(BasicBlock, [1] * 4), OWN_TAPS)
        self.from_trunk, self.from_own = _laterals(self.trunk), _laterals(self.own)
        self.detail = nn.Conv2d(3, WIDTHS[2], 4, stride=2, padding=1)
        self.stages = nn.ModuleDict({str(stride): _stage(stride) for stride in WIDTHS})
        self.head = nn.Conv2d(WIDTHS[2], len(LESIONS), 1)
        self.head.get_parameter("bias").data.fill_(RARE)

    @classmethod
    def frozen(cls, trunk_weights: Mapping[str, Tensor], weights: Mapping[str, Tensor]) -> Self:
        with torch.random.fork_rng(devices=[]):  # Building a network draws from the caller's generator.
            network = cls(trunk_weights)
        network.load_learnt(weights)
        return network.eval().requires_grad_(False)

    def learnt(self) -> dict[str, Tensor]:
        """Return all weights but the trunk's. They share their memory with the network."""
        return {name: value for name, value in self.state_dict().items() if not name.startswith("trunk.")}

    def load_learnt(self, weights: Mapping[str, Tensor]) -> None:
        of_trunk = self.trunk.state_dict(prefix="trunk.") if self.trunk else {}
        self.load_state_dict({**weights, **of_trunk})

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.trunk:
            self.trunk.eval()
        return self

    def forward(self, pictures: Tensor) -> Tensor:
        """Map RGB `(pictures, side, side, 3)` to probabilities `(pictures, kinds, side, side)`."""
        return self.logits(pictures.permute(0, 3, 1, 2).float()).sigmoid()

    def logits(self, pictures: Tensor) -> Tensor:
        """Take `(pictures, 3, side, side)` from 0 to 255, where the side is a multiple of 32."""
        half = functional.avg_pool2d(pictures, 2)
        contrast = _local_contrast(pictures, half)
        inputs: dict[int, list[Tensor]] = {stride: [] for stride in WIDTHS}
        inputs[2].append(self.detail(contrast))
        for encoder, laterals, seen in (
            (self.trunk, self.from_trunk, (half - self.mean) / self.deviation),
            (self.own, self.from_own, contrast),
        ):
            for stride, maps in (encoder(seen) if encoder else {}).items():
                inputs[stride].append(laterals[str(stride)](maps))
        for stride, parts in inputs.items():
            if parts:
                maps = self.stages[str(stride)](sum(parts[1:], parts[0]))
                inputs.get(stride // 2, []).append(maps)
        logits: Tensor = functional.interpolate(self.head(maps).float(), scale_factor=2, mode="bilinear")
        return logits


def _local_contrast(pictures: Tensor, half: Tensor) -> Tensor:
    """Return how far each pixel is from the retina around it, as a share of the light there."""
    small = functional.avg_pool2d(half, layout.CELL // 2)
    lit = (small.mean(1, keepdim=True) > layout.DARK).float() + layout.SURROUND_WEIGHT
    square = layout.CELLS_AROUND, 1, layout.CELLS_AROUND // 2
    around = functional.avg_pool2d(small * lit, *square) / functional.avg_pool2d(lit, *square)
    gain = layout.GAIN / (around.mean(1, keepdim=True) + layout.LEAST_LIGHT)
    around, gain = (
        functional.interpolate(coarse, scale_factor=layout.CELL, mode="bilinear") for coarse in (around, gain)
    )
    return ((pictures - around) * gain).clamp(-layout.MOST_CONTRAST, layout.MOST_CONTRAST)


def _laterals(encoder: Encoder | None) -> nn.ModuleDict:
    return nn.ModuleDict(
        {
            str(stride): nn.Sequential(
                nn.Conv2d(channels, WIDTHS[stride], 1, bias=False), nn.BatchNorm2d(WIDTHS[stride])
            )
            for stride, channels in (encoder.taps.values() if encoder else ())
        }
    )


def _stage(stride: int) -> nn.Sequential:
    """Return a stride's convolutions and, at all but the finest, the step up to the next stride."""
    width, layers = WIDTHS[stride], nn.Sequential(nn.ReLU())
    for _ in range(DEPTHS[stride]):
        layers.extend([nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU()])
    if finer := WIDTHS.get(stride // 2):
        layers.extend(
            [nn.Conv2d(width, finer, 1, bias=False), nn.BatchNorm2d(finer), nn.Upsample(scale_factor=2)]
        )
    return layers
