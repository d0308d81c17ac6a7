"""Take one step of an optimiser, with randomness that follows from the step's seed."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

Loss = Callable[[Generator], Tensor]


class SeededStep:
    def __init__(self, device: torch.device, loss: Loss, optimiser: torch.optim.Optimizer) -> None:
        self._generator, self._loss, self._optimiser = Generator(device), loss, optimiser

    def __call__(self, seed: int) -> Tensor:
        """Return the step's loss."""
        self._optimiser.zero_grad()
        loss = self._loss(self._generator.manual_seed(seed))
        torch.autograd.backward(loss)
        self._optimiser.step()
        return loss.detach()
