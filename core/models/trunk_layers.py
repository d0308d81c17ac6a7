"""Describe the trunk as plain affine layers, which PyTorch and OpenVINO can both run without torchvision."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from torch import Tensor

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
BORDER_COLOUR = tuple(round(255 * mean) for mean in IMAGENET_MEAN)
BORDER = 3
"""The stem is given RGB bytes, with this many pixels of the mean colour around them."""
BLOCKS = (6, 12, 24, 16)
STEM, FINAL = "stem", "final"
NORM_EPSILON = 1e-5


class Layer(NamedTuple):
    """This is a convolution, or, if `weight` has one axis, a scale for each channel."""

    weight: Tensor
    bias: Tensor


Layers = dict[str, Layer]


class Operations[Maps](Protocol):
    """These are the steps of the trunk, on any representation of its feature maps."""

    def layer(self, name: str, maps: Maps) -> Maps:
        """Apply a layer and its activation."""

    def join(self, first: Maps, second: Maps) -> Maps:
        """Concatenate channels."""

    def max_pool(self, maps: Maps) -> Maps:
        """Take the largest of 3 by 3 cells, with a stride of 2 and a padding of 1."""

    def average_pool(self, maps: Maps) -> Maps:
        """Take the mean of 2 by 2 cells."""


def run_trunk[Maps](steps: Operations[Maps], bordered: Maps) -> Maps:
    """Take pictures through DenseNet-121. Averaging commutes with a transition, so it goes first."""
    maps = steps.max_pool(steps.layer(STEM, bordered))
    for block, depth in enumerate(BLOCKS, 1):
        for number in range(1, depth + 1):
            grown = maps
            for part in ("norm", "bottleneck", "growth"):
                grown = steps.layer(f"{block}.{number}.{part}", grown)
            maps = steps.join(maps, grown)
        if block < len(BLOCKS):
            maps = steps.layer(f"{block}.transition", steps.average_pool(steps.layer(f"{block}.norm", maps)))
    return steps.layer(FINAL, maps)


def is_rectified(name: str) -> bool:
    return name.endswith((STEM, "norm", "bottleneck"))


def is_rounded(name: str) -> bool:
    """Return whether the int8 trunk keeps a layer's output in bytes.

    The last block's own maps stay in floats: a strange picture makes them hundreds of times larger.
    """
    return name not in (FINAL, "3.transition") and not (name.startswith("4.") and name.endswith("growth"))


def stride_and_padding(name: str) -> tuple[int, int]:
    return 2 if name == STEM else 1, 1 if name.endswith("growth") else 0


def folded(weights: Mapping[str, Tensor]) -> Layers:
    """Return the layers of torchvision's DenseNet-121, with each norm folded into a convolution before it."""

    def norm(name: str) -> Layer:
        weight, bias, mean, variance = (
            weights[f"features.{name}.{part}"].float()
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = weight / (variance + NORM_EPSILON).sqrt()
        return Layer(scale, bias - scale * mean)

    def convolution(name: str, then: Layer | None = None) -> Layer:
        weight = weights[f"features.{name}.weight"].float()
        if then is None:
            return Layer(weight, weight.new_zeros(len(weight)))
        return Layer(weight * then.weight.view(-1, 1, 1, 1), then.bias)

    stem = convolution("conv0", norm("norm0"))
    mean, deviation = (
        255 * stem.bias.new_tensor(of).view(3, 1, 1) for of in (IMAGENET_MEAN, IMAGENET_DEVIATION)
    )
    layers = {
        STEM: Layer(stem.weight / deviation, stem.bias - (stem.weight * mean / deviation).sum((1, 2, 3)))
    }
    for block, depth in enumerate(BLOCKS, 1):
        for number in range(1, depth + 1):
            dense = f"denseblock{block}.denselayer{number}"
            layers[f"{block}.{number}.norm"] = norm(f"{dense}.norm1")
            layers[f"{block}.{number}.bottleneck"] = convolution(f"{dense}.conv1", norm(f"{dense}.norm2"))
            layers[f"{block}.{number}.growth"] = convolution(f"{dense}.conv2")
        if block < len(BLOCKS):
            layers[f"{block}.norm"] = norm(f"transition{block}.norm")
            layers[f"{block}.transition"] = convolution(f"transition{block}.conv")
    return layers | {FINAL: norm("norm5")}
