"""Calibrate a head on cases that it did not learn from."""

import math

import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from posterior_pole.models.card import TASKS
from posterior_pole.models.heads import Head, log_probabilities
from posterior_pole.options import DEFAULT_DRAWS


def calibrate(head: Head, task: str, inputs: Tensor, classes: Tensor) -> tuple[Head, float]:
    """Calibrate the draws that grading uses. Return the rescaled head, and its mean log loss."""
    logits = head.draw(DEFAULT_DRAWS, TASKS[task].seed).logits(inputs)
    sharpness, offset = fit_temperature(logits, classes)
    return head.rescaled(sharpness, offset), float(log_loss_of_draws(logits * sharpness + offset, classes))


def log_loss_of_draws(logits: Tensor, classes: Tensor, shares: Tensor | None = None) -> Tensor:
    """Return the log loss of the mean of `(cases, draws, classes)`. `shares` weigh the cases."""
    mean = log_probabilities(logits).logsumexp(1) - math.log(logits.shape[1])
    return nll_loss(mean, classes) if shares is None else nll_loss(mean, classes, reduction="none") @ shares


def fit_temperature(logits: Tensor, classes: Tensor, shares: Tensor | None = None) -> tuple[float, Tensor]:
    """Fit an inverse temperature and class offsets (Guo and others 2017) to the mean of the draws."""
    log_sharpness = torch.zeros((), requires_grad=True)
    offset = torch.zeros(logits.shape[-1], requires_grad=True)
    optimiser = torch.optim.LBFGS([log_sharpness, offset], max_iter=30, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        loss = log_loss_of_draws(logits * log_sharpness.exp() + offset, classes, shares)
        # Without a prior, cases that the head separates perfectly would sharpen it for ever.
        loss = loss + 0.5 * ((log_sharpness / 0.25) ** 2 + (offset**2).sum()) / len(classes)
        torch.autograd.backward(loss)
        return loss

    optimiser.step(step)  # type: ignore[no-untyped-call]
    return float(log_sharpness.detach().exp()), offset.detach()
