"""Run the trunk on the CPU, in OpenVINO."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.openvino_network import OpenVinoNetwork, is_x86
from posterior_pole.inference.runtimes.threads import cores, on_one_core
from posterior_pole.inference.runtimes.trunk_graph import float_graph, int8_graph
from posterior_pole.models.int8_trunk import Int8Trunk
from posterior_pole.models.trunk_layers import BORDER, BORDER_COLOUR, STEM, Layer, folded
from posterior_pole.models.weights import WeightsFile


class OpenVinoRuntime:
    """`half` allows the trunk's int8 copy, or bf16 for a trunk that has none."""

    batch_size = 1
    int8_stem: Layer | None = None

    def __init__(self, trunk: WeightsFile, side: int, half: bool, int8: WeightsFile | None = None) -> None:
        with on_one_core():
            if int8 and half and is_x86():
                copy = Int8Trunk.unpack(int8, trunk)
                self._network = OpenVinoNetwork(int8_graph(copy, side), half=False)
                self.precision, self.int8_stem = "int8", copy.in_floats()[STEM]
            else:
                self._network = OpenVinoNetwork(float_graph(folded(trunk.tensors()), side), half)
                self.precision = self._network.precision
        self.streams = cores()
        self.description = f"OpenVINO, cpu, {self.precision}"

    def __call__(self, pictures: Sequence[Pixels], throughput: bool = False) -> Sequence[Tensor]:
        maps = (self._network(_bordered(picture), throughput) for picture in pictures)
        with on_one_core():
            return [torch.from_numpy(feature_map).half() for feature_map in maps]


def _bordered(picture: Pixels) -> Pixels:
    return np.asarray(
        cv2.copyMakeBorder(picture, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT, value=BORDER_COLOUR)
    )
