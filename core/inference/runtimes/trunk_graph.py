"""Build the trunk's OpenVINO graph straight from its weights, in floats or in int8."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from posterior_pole.inference.runtimes.openvino_network import openvino
from posterior_pole.inference.runtimes.openvino_network import opset13 as ops
from posterior_pole.models.int8_trunk import Int8Trunk
from posterior_pole.models.trunk_layers import (
    BORDER,
    BORDER_COLOUR,
    STEM,
    Layer,
    Layers,
    is_rectified,
    is_rounded,
    run_trunk,
    stride_and_padding,
)

type Node = openvino.Node
CENTRE = torch.tensor(BORDER_COLOUR).float()


def float_graph(layers: Layers, side: int) -> openvino.Model:
    pictures, planes = _bordered_input(side)
    maps = run_trunk(TrunkGraph(centred(layers), {}), ops.subtract(planes, by_channel(CENTRE)))
    return openvino.Model([maps], [pictures])


def centred(layers: Layers) -> Layers:
    """Return the layers for a picture less `CENTRE`. Sums of raw bytes would lose fine detail in bf16."""
    weight, bias = layers[STEM]
    return layers | {STEM: Layer(weight, bias + weight.sum((2, 3)) @ CENTRE)}


def int8_graph(trunk: Int8Trunk, side: int) -> openvino.Model:
    pictures, planes = _bordered_input(side)
    return openvino.Model([run_trunk(TrunkGraph(trunk.layers, trunk.units), _as_bytes(planes))], [pictures])


@dataclass(frozen=True)
class TrunkGraph:
    layers: Layers
    units: Mapping[str, Tensor]
    """These are empty for a trunk in floats."""

    def layer(self, name: str, maps: Node) -> Node:
        weight, bias = self.layers[name]
        if weight.ndim == 1:
            maps = ops.multiply(maps, by_channel(weight))
        else:
            kernel = ops.constant(weight.numpy())
            if self.units:
                units = ops.constant(self.units[name].view(-1, 1, 1, 1).numpy())
                kernel = ops.multiply(ops.convert(kernel, np.float32), units)
            stride, padding = ([size] * 2 for size in stride_and_padding(name))
            maps = ops.convolution(maps, kernel, stride, padding, padding, [1, 1])
        maps = ops.add(maps, by_channel(bias))
        if self.units and is_rounded(name):
            return _as_bytes(maps)
        return ops.relu(maps) if is_rectified(name) else maps

    def join(self, first: Node, second: Node) -> Node:
        return ops.concat([first, second], 1)

    def max_pool(self, maps: Node) -> Node:
        return ops.max_pool(maps, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)

    def average_pool(self, maps: Node) -> Node:
        means = ops.avg_pool(maps, [2, 2], [0, 0], [0, 0], [2, 2], exclude_pad=True)
        return _as_bytes(means) if self.units else means


def _bordered_input(side: int) -> tuple[Node, Node]:
    pictures = ops.parameter([1, side + 2 * BORDER, side + 2 * BORDER, 3], np.uint8)
    return pictures, ops.transpose(ops.convert(pictures, np.float32), [0, 3, 1, 2])


def by_channel(values: Tensor) -> Node:
    return ops.constant(values.view(1, -1, 1, 1).numpy())


def _as_bytes(maps: Node) -> Node:
    """Round and clip. OpenVINO then keeps the result in bytes, and convolves it in integers."""
    low, high = ops.constant(np.float32(0)), ops.constant(np.float32(255))
    return ops.fake_quantize(maps, low, high, low, high, 256)
