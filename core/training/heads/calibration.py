"""Calibrate a head on cases that it did not learn from."""

import math

import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from posterior_pole.models.card import TASKS
from posterior_pole.models.heads import Head, log_probabilities
from posterior_pole.options import DEFAULT_DRAWS


def calibrate(head: Head, task: str, inputs: Tensor, classes: Tensor) -> tuple[Head, float]:
    """Fit a temperature and class offsets (Guo and others 2017) to the mean of the draws that grading uses.

    Returns the head with both folded in, and its mean log loss.
    """
    logits = head.draw(DEFAULT_DRAWS, TASKS[task].seed).logits(inputs)
    log_sharpness = torch.zeros((), requires_grad=True)
    offset = torch.zeros_like(head.bias, requires_grad=True)
    optimiser = torch.optim.LBFGS([log_sharpness, offset], max_iter=30, line_search_fn="strong_wolfe")

    def log_loss() -> Tensor:
        draws = log_probabilities(logits * log_sharpness.exp() + offset)
        return nll_loss(draws.logsumexp(1) - math.log(draws.shape[1]), classes)

    def step() -> Tensor:
        optimiser.zero_grad()
        # Without a prior, cases that the head separates perfectly would sharpen it for ever.
        loss = log_loss() + 0.5 * ((log_sharpness / 0.25) ** 2 + (offset**2).sum()) / len(classes)
        torch.autograd.backward(loss)
        return loss

    optimiser.step(step)  # type: ignore[no-untyped-call]
    with torch.no_grad():
        return head.rescaled(float(log_sharpness.exp()), offset.detach()), float(log_loss())
