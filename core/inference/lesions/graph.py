"""Build `LesionNetwork` for OpenVINO straight from its weights, since converting it would take seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from posterior_pole.inference.runtimes.openvino_network import openvino
from posterior_pole.inference.runtimes.openvino_network import opset13 as ops
from posterior_pole.inference.runtimes.trunk_graph import CENTRE, Node, TrunkGraph, by_channel, centred
from posterior_pole.models.lesions import layout
from posterior_pole.models.trunk_layers import BORDER, NORM_EPSILON, STEM, folded, run_trunk


def lesion_graph(trunk: Mapping[str, Tensor], learnt: Mapping[str, Tensor], side: int) -> openvino.Model:
    pictures = ops.parameter([1, side, side, 3], np.uint8)
    planes, layers = ops.transpose(ops.convert(pictures, np.float32), [0, 3, 1, 2]), _Learnt(learnt)
    contrast = _local_contrast(planes)
    encoders = {"from_trunk": _trunk_taps(trunk, planes), "from_own": layers.own_taps(contrast)}
    inputs: dict[int, list[Node]] = {stride: [] for stride in layout.WIDTHS}
    inputs[2].append(layers.convolve("detail", contrast, stride=2))
    for name, taps in encoders.items():
        for stride, tap in taps.items():
            inputs[stride].append(layers.convolve(f"{name}.{stride}.0", tap, f"{name}.{stride}.1"))
    for stride, parts in inputs.items():
        maps = layers.stage(stride, reduce(ops.add, parts))
        inputs.get(stride // 2, []).append(maps)
    return openvino.Model([ops.sigmoid(_doubled(layers.convolve("head", maps), "linear_onnx"))], [pictures])


@dataclass(frozen=True)
class _Learnt:
    """This finds each layer under the name that PyTorch gives it."""

    weights: Mapping[str, Tensor]

    def convolve(self, name: str, maps: Node, norm: str | None = None, stride: int = 1) -> Node:
        """Apply a convolution that has either a bias, or a batch norm after it."""
        kernel = self.weights[f"{name}.weight"].float()
        if norm:
            weight, bias, mean, variance = (
                self.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
            )
            scale = weight / (variance + NORM_EPSILON).sqrt()
            kernel, bias = kernel * scale.view(-1, 1, 1, 1), bias - scale * mean
        else:
            bias = self.weights[f"{name}.bias"]
        padding = [(kernel.shape[-1] - 1) // 2] * 2
        maps = ops.convolution(maps, kernel.contiguous().numpy(), [stride] * 2, padding, padding, [1, 1])
        return ops.add(maps, by_channel(bias))

    def own_taps(self, contrast: Node) -> dict[int, Node]:
        taps = {2: ops.relu(self.convolve("own.conv1", contrast, "own.bn1", stride=2))}
        maps = ops.max_pool(taps[2], [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)
        for number, stride in enumerate((1, 2, 2), 1):
            block = f"own.layer{number}.0"
            change = ops.relu(self.convolve(f"{block}.conv1", maps, f"{block}.bn1", stride))
            change = self.convolve(f"{block}.conv2", change, f"{block}.bn2")
            if stride > 1:
                maps = self.convolve(f"{block}.downsample.0", maps, f"{block}.downsample.1", stride)
            maps = taps[2 ** (number + 1)] = ops.relu(ops.add(change, maps))
        return taps

    def stage(self, stride: int, maps: Node) -> Node:
        def layer(number: int, maps: Node) -> Node:  # A ReLU, a convolution and a norm take turns.
            name = f"stages.{stride}"
            return self.convolve(f"{name}.{3 * number + 1}", maps, f"{name}.{3 * number + 2}")

        maps = ops.relu(maps)
        for number in range(layout.DEPTHS[stride]):
            maps = ops.relu(layer(number, maps))
        if stride // 2 in layout.WIDTHS:
            return _doubled(layer(layout.DEPTHS[stride], maps), "nearest")
        return maps


@dataclass(frozen=True)
class _TappedTrunk(TrunkGraph):
    """This keeps what the stem gives, and what each dense block gives to the norm of its transition."""

    taps: list[Node] = field(default_factory=list)

    def layer(self, name: str, maps: Node) -> Node:
        result = super().layer(name, maps)
        if name in (STEM, "1.norm", "2.norm", "3.norm"):
            self.taps.append(result if name == STEM else maps)
        return result


def _trunk_taps(weights: Mapping[str, Tensor], planes: Node) -> dict[int, Node]:
    half = _shrunk(ops.subtract(planes, by_channel(CENTRE)), 2)
    trunk, border = _TappedTrunk(centred(folded(weights)), {}), [0, 0, BORDER, BORDER]
    run_trunk(trunk, ops.pad(half, border, border, "constant"))
    return dict(zip((stride for stride, _ in layout.TRUNK_TAPS.values()), trunk.taps, strict=True))


def _local_contrast(planes: Node) -> Node:
    def brightness(maps: Node) -> Node:
        return ops.reduce_mean(maps, [1], keep_dims=True)

    def blurred(maps: Node) -> Node:
        padding = [layout.CELLS_AROUND // 2] * 2
        return ops.avg_pool(maps, [1, 1], padding, padding, [layout.CELLS_AROUND] * 2, exclude_pad=False)

    def enlarged(maps: Node) -> Node:  # For so few channels, OpenVINO interpolates far more slowly than this.
        cells = torch.eye(maps.shape[-1])[None]
        spread = functional.interpolate(cells, scale_factor=layout.CELL, mode="linear")[0].numpy()
        return ops.matmul(spread, ops.matmul(maps, spread, False, False), True, False)

    small, number = _shrunk(planes, layout.CELL), np.float32
    is_lit = ops.greater(brightness(small), number(layout.DARK))
    lit = ops.add(ops.convert(is_lit, np.float32), number(layout.SURROUND_WEIGHT))
    around = ops.divide(blurred(ops.multiply(small, lit)), blurred(lit))
    gain = ops.divide(number(layout.GAIN), ops.add(brightness(around), number(layout.LEAST_LIGHT)))
    contrast = ops.multiply(ops.subtract(planes, enlarged(around)), enlarged(gain))
    return ops.clamp(contrast, -layout.MOST_CONTRAST, layout.MOST_CONTRAST)


def _shrunk(maps: Node, times: int) -> Node:
    return ops.avg_pool(maps, [times] * 2, [0, 0], [0, 0], [times] * 2, exclude_pad=True)


def _doubled(maps: Node, mode: str) -> Node:
    return ops.interpolate(maps, np.full(2, 2, np.float32), mode, "scales", axes=[2, 3])
