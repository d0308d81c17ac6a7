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
    """A runtime runs the trunk, and may be called from any thread."""

    batch_size: int
    streams: int
    """It takes this many batches at once to keep the device busy."""
    description: str

    def __call__(self, pictures: Sequence[Pixels], throughput: bool = False) -> Sequence[Tensor]:
        """Return a feature map on the CPU for each picture: `(1024, side / 32, side / 32)`, in fp16.

        `crowded` says that the other streams are in use, so that throughput counts and not latency.
        """


def choose_device(device: Device) -> torch.device:
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def open_runtime(
    trunk: WeightsFile, side: int, device: Device = "auto", half: bool = True, compiled: bool = False
) -> Runtime:
    """Use CUDA if there is a device, and otherwise the CPU. `half` allows half precision."""
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device is {device!r}; choose auto, cpu or cuda")
    if choose_device(device).type == "cuda":
        from posterior_pole.inference.runtimes.cuda import TorchRuntime

        return TorchRuntime(trunk, torch.device("cuda"), half, compiled)
    if device == "cuda":
        raise PosteriorPoleError("PyTorch finds no CUDA device; check the driver, or choose the CPU")
    from posterior_pole.inference.runtimes.cpu import OpenVinoRuntime

    return OpenVinoRuntime(trunk, side, half)
