"""Keep PyTorch to true fp32 on a GPU."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_turns = threading.RLock()


@contextmanager
def without_tf32() -> Iterator[None]:
    """By default, CUDA convolves fp32 in TF32, which has only fp16's ten bits."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    with _turns:  # The setting belongs to the whole process.
        before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
        try:
            yield
        finally:
            convolutions.fp32_precision = before
