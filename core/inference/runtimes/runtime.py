"""Choose where the trunk runs."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Device


class Runtime(Protocol):
    """Runs the trunk, safely from any thread."""

    batch_size: int
    streams: int
    """How many batches it takes at once to keep the device busy."""
    description: str

    def __call__(self, pictures: Sequence[Pixels], throughput: bool = False) -> Sequence[Tensor]:
        """A feature map on the CPU for each framed picture: `(1024, side / 32, side / 32)`, in fp16.

        `crowded` says that the other lanes are in use, so that throughput counts and not delay.
        """


def choose_device(device: Device) -> torch.device:
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def open_runtime(
    trunk: WeightsFile, side: int, device: Device = "auto", half: bool = True, compiled: bool = False
) -> Runtime:
    """CUDA when there is one, else the CPU; `half` allows half precision where the hardware has it."""
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device is {device!r}; choose auto, cpu or cuda")
    if choose_device(device).type == "cuda":
        from posterior_pole.inference.runtimes.cuda import TorchRuntime

        return TorchRuntime(trunk, torch.device("cuda"), half, compiled)
    if device == "cuda":
        raise PosteriorPoleError("PyTorch finds no CUDA device; check the driver, or choose the CPU")
    from posterior_pole.inference.runtimes.cpu import OpenVinoRuntime

    return OpenVinoRuntime(trunk, side, half)
