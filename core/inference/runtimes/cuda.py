"""Run the trunk in PyTorch, on a CUDA device."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.precision import without_tf32
from posterior_pole.models.trunk import Trunk
from posterior_pole.models.trunk_layers import Layer
from posterior_pole.models.weights import WeightsFile


class TorchRuntime:
    int8_stem: Layer | None = None
    streams = 2
    """One batch is stacked or unpacked while the other is on the device."""

    def __init__(self, trunk: WeightsFile, device: torch.device, half: bool, compiled: bool = False) -> None:
        self._trunk = Trunk.streamlined(trunk.tensors()).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if compiled:
            self._trunk.compile()
        self._device, self._half, self._lock = device, half, threading.Lock()
        self.batch_size = 64
        self.precision = "fp16" if half else "fp32"
        self.description = f"PyTorch, {device.type}, {self.precision}{', compiled' if compiled else ''}"

    def __call__(self, pictures: Sequence[Pixels], throughput: bool = False) -> Sequence[Tensor]:
        maps: list[Tensor] = []
        while len(maps) < len(pictures):
            batch = pictures[len(maps) : len(maps) + self.batch_size]
            try:
                maps += self._run(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise PosteriorPoleError(
                        "The GPU has no memory left for even one photograph; free some, or choose the CPU."
                    ) from None
                self.batch_size = min(self.batch_size, len(batch) // 2)
        return maps

    def _run(self, batch: Sequence[Pixels]) -> list[Tensor]:
        stacked = torch.from_numpy(np.stack(batch))
        precision = torch.autocast(self._device.type, torch.float16) if self._half else without_tf32()
        with self._lock, torch.no_grad(), precision:
            maps = self._trunk(stacked.to(self._device)).half().contiguous().cpu()
        return [feature_map.clone() for feature_map in maps]  # A view would keep its whole batch alive.
