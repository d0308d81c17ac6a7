"""Fit one layer on stored features."""

import torch
from torch import Generator, Tensor
from torch.nn.functional import nll_loss

from posterior_pole.models.heads import Head, log_probabilities
from posterior_pole.models.layers import BayesianLinear

STEPS = 400
BATCH = 512
RATE = 0.02


def fit(
    layer: BayesianLinear, inputs: Tensor, classes: Tensor, prior_scale: float, generator: Generator
) -> Head:
    """Minimise the log loss plus the prior's penalty per case: for a variational layer, the negative ELBO."""
    if len(classes) == 0:
        return layer.head()
    others = [parameter for parameter in layer.parameters() if parameter is not layer.weight]
    # Adam's steps have the size of its rate, and the weights should move by about their prior's scale.
    optimiser = torch.optim.Adam([layer.weight], RATE * prior_scale)
    optimiser.add_param_group({"params": others, "lr": RATE})
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        batch = torch.randperm(len(classes), generator=generator)[:BATCH]
        loss = nll_loss(log_probabilities(layer(inputs[batch], generator)), classes[batch])
        optimiser.zero_grad()
        torch.autograd.backward(loss + layer.penalty(generator) / len(classes))
        optimiser.step()
        schedule.step()
    return layer.head()
