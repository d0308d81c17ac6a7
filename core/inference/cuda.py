"""The trunk in PyTorch, for CUDA."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.models.trunk import Trunk
from posterior_pole.models.weights import WeightsFile


class TorchRuntime:
    def __init__(self, trunk: WeightsFile, device: torch.device, half: bool) -> None:
        self._trunk = Trunk.frozen(trunk.tensors()).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device
        self._half = half
        self.batch_size = 32
        self.description = f"PyTorch, {device.type}, {'fp16' if half else 'fp32'}"

    def __call__(self, pictures: Sequence[Pixels]) -> Sequence[Tensor]:
        maps: list[Tensor] = []
        while len(maps) < len(pictures):
            batch = pictures[len(maps) : len(maps) + self.batch_size]
            try:
                maps += self._run(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.batch_size = len(batch) // 2
        return maps

    def _run(self, batch: Sequence[Pixels]) -> list[Tensor]:
        with torch.no_grad(), torch.autocast(self._device.type, torch.float16, enabled=self._half):
            maps = self._trunk(torch.from_numpy(np.stack(batch)).to(self._device))
        return [one.clone() for one in maps.cpu()]  # A view would keep its whole batch alive.
