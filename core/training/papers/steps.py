"""Take one step of an optimiser, on the CPU or replayed from a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

Loss = Callable[[Generator], Tensor]
Step = Callable[[int], Tensor]
"""A step takes the seed of its randomness, and returns its loss."""

WARM_UP_STEPS = 3


def step_on(device: torch.device, loss: Loss, optimiser: torch.optim.Optimizer) -> Step:
    return (GraphedStep if device.type == "cuda" else PlainStep)(device, loss, optimiser)


class PlainStep:
    def __init__(self, device: torch.device, loss: Loss, optimiser: torch.optim.Optimizer) -> None:
        self._generator, self._loss, self._optimiser = Generator(device), loss, optimiser

    def __call__(self, seed: int) -> Tensor:
        self._generator.manual_seed(seed)
        return self._descend()

    def _descend(self) -> Tensor:
        self._optimiser.zero_grad()
        loss = self._loss(self._generator)
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.detach()


class GraphedStep(PlainStep):
    """A DenseNet's step is thousands of small kernels, which take longer to launch than to run.

    A CUDA graph launches them as one. The loss must keep its shapes, and never read from the device.
    """

    def __init__(self, device: torch.device, loss: Loss, optimiser: torch.optim.Optimizer) -> None:
        super().__init__(device, loss, optimiser)
        self._graph, self._stream, self._taken = torch.cuda.CUDAGraph(), torch.cuda.Stream(device), 0  # type: ignore[no-untyped-call]

    def __call__(self, seed: int) -> Tensor:
        self._taken += 1
        if self._taken <= WARM_UP_STEPS:
            return self._warm_up(seed)
        if self._taken == WARM_UP_STEPS + 1:
            self._graph.register_generator_state(self._generator)
            self._optimiser.zero_grad()
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._latest_loss = self._descend()
        self._generator.manual_seed(seed)
        self._graph.replay()
        return self._latest_loss

    def _warm_up(self, seed: int) -> Tensor:
        """Take a plain step on the graph's stream, so that nothing is still to be set up at the capture."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            loss = super().__call__(seed)
        torch.cuda.current_stream().wait_stream(self._stream)
        return loss
