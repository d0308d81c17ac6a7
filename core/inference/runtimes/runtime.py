"""Choose where the trunk runs."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Protocol

import torch
from torch import Tensor

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.models.trunk_layers import Layer
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Device


class Runtime(Protocol):
    """A runtime runs the trunk, and may be called from any thread."""

    batch_size: int
    streams: int
    """It takes this many batches at once to keep the device busy."""
    precision: str
    """This is int8, bf16, fp16 or fp32."""
    description: str
    int8_stem: Layer | None
    """This is the first layer of a trunk in int8, whose outputs are clipped at 255."""

    def __call__(self, pictures: Sequence[Pixels], throughput: bool = False) -> Sequence[Tensor]:
        """Return a feature map on the CPU for each picture: `(1024, side / 32, side / 32)`, in fp16.

        `throughput` says that the other streams are in use, so that throughput counts and not latency.
        """


def choose_device(device: Device) -> torch.device:
    """Use CUDA if it works, and otherwise the CPU, unless CUDA was asked for by name."""
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device is {device!r}; choose auto, cpu or cuda")
    if device == "cpu":
        return torch.device("cpu")
    if device == "auto":
        return _best_device()
    if not torch.cuda.is_available():
        raise PosteriorPoleError("PyTorch finds no CUDA device; check the driver, or choose the CPU")
    if fault := _cuda_fault():
        raise PosteriorPoleError(f"PyTorch cannot use the GPU ({fault}); check the driver, or choose the CPU")
    return torch.device("cuda")


def open_runtime(
    trunk: WeightsFile,
    side: int,
    device: Device = "auto",
    half: bool = True,
    compiled: bool = False,
    int8: WeightsFile | None = None,
) -> Runtime:
    """`half` allows less than fp32, which on a CPU is the trunk's `int8` copy if it has one."""
    if choose_device(device).type == "cuda":
        from posterior_pole.inference.runtimes.cuda import TorchRuntime

        return TorchRuntime(trunk, torch.device("cuda"), half, compiled)
    from posterior_pole.inference.runtimes.cpu import OpenVinoRuntime

    return OpenVinoRuntime(trunk, side, half, int8)


@cache
def _best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if fault := _cuda_fault():
        logging.getLogger(__name__).warning("PyTorch cannot use the GPU (%s), so the CPU is used.", fault)
    return torch.device("cpu" if fault else "cuda")


def _cuda_fault() -> str | None:
    """Try a convolution. PyTorch also lists a GPU that is too old for it, or full, or lacks cuDNN."""
    try:
        ones = torch.ones(1, 8, 3, 3, device="cuda")
        torch.conv2d(ones, ones).item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None
