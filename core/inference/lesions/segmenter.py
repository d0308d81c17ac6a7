"""Run the lesion network on a CUDA device in PyTorch, or on the CPU in OpenVINO."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.lesions.regions import Probabilities
from posterior_pole.inference.runtimes.precision import without_tf32
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Device

Segmenter = Callable[[Pixels], Probabilities]
"""This takes one frame, and may be called from any thread."""


class TorchSegmenter:
    def __init__(self, network: nn.Module, device: torch.device, half: bool) -> None:
        self._network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device, self._half = device, half
        self._thread = ThreadPoolExecutor(1)  # Each new thread would plan every convolution again.

    def __call__(self, pixels: Pixels) -> Probabilities:
        return self._thread.submit(self._run, pixels).result()

    def _run(self, pixels: Pixels) -> Probabilities:
        precision = torch.autocast(self._device.type, torch.bfloat16) if self._half else without_tf32()
        with torch.no_grad(), precision:
            found: Tensor = self._network(torch.tensor(pixels[None], device=self._device))[0]
            return found.contiguous().cpu().numpy()


def on_retina(segment: Segmenter, pixels: Pixels) -> Probabilities:
    """Return a frame's probabilities, with none in the surround, whose noise has the contrast of a lesion."""
    side = len(pixels) // 4
    lit = lit_part(np.asarray(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)))
    solid = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    field = np.zeros_like(solid)
    if solid.any():  # The hull takes in a black haemorrhage, and a fovea in deep shadow.
        cv2.fillConvexPoly(field, cv2.convexHull(cv2.findNonZero(solid)), 1)
    inside = cv2.resize(cv2.erode(field, np.ones((3, 3), np.uint8)), pixels.shape[1::-1])
    return np.asarray(segment(pixels) * inside, np.float32)


def open_segmenter(
    weights: WeightsFile, trunk: WeightsFile, side: int, device: Device, half: bool
) -> Segmenter:
    """Each branch imports what only it needs, since torchvision and OpenVINO are slow to import."""
    if (chosen := choose_device(device)).type == "cuda":
        from posterior_pole.models.lesions.network import LesionNetwork

        return TorchSegmenter(LesionNetwork.frozen(trunk.tensors(), weights.tensors()), chosen, half)
    from posterior_pole.inference.lesions.graph import lesion_graph
    from posterior_pole.inference.runtimes.openvino_network import OpenVinoNetwork

    return OpenVinoNetwork(lesion_graph(trunk.tensors(), weights.tensors(), side), half)
