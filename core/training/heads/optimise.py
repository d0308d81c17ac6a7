"""Fit one layer on stored features."""

import math
from collections.abc import Callable, Mapping

import torch
from torch import Generator, Tensor
from torch.nn.functional import linear, nll_loss

from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.models.head_layers import BayesianLinear
from posterior_pole.models.heads import Head, log_probabilities
from posterior_pole.models.history import Point

STEPS = 400
BATCH = 512
RATE = 0.02
POINTS = 20


@on_one_core()  # Its steps are tiny: beside a busy core, two threads take ten times as long as one.
def fit(
    layer: BayesianLinear,
    inputs: Tensor,
    classes: Tensor,
    prior_scale: float,
    generator: Generator,
    watch: Callable[[int], None] = lambda step: None,
    steps: int | None = None,
    rate: float = RATE,
    bias_scale: float = math.inf,
) -> Head:
    """Minimise the log loss plus the prior's penalty per case: for a variational layer, the negative ELBO."""
    if len(classes) == 0:
        return layer.head()
    steps, first_bias = STEPS if steps is None else steps, layer.bias.detach().clone()
    others = [parameter for parameter in layer.parameters() if parameter is not layer.weight]
    # Adam's steps have the size of its rate, and the weights should move by about their prior's scale.
    optimiser = torch.optim.Adam([layer.weight], rate * prior_scale)
    optimiser.add_param_group({"params": others, "lr": rate})
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    watch(0)
    for step in range(1, steps + 1):
        batch = torch.randperm(len(classes), generator=generator)[:BATCH]
        loss = nll_loss(log_probabilities(layer(inputs[batch], generator)), classes[batch])
        optimiser.zero_grad()
        penalty = layer.penalty(generator) + 0.5 * (((layer.bias - first_bias) / bias_scale) ** 2).sum()
        torch.autograd.backward(loss + penalty / len(classes))
        optimiser.step()
        schedule.step()
        if step % max(1, steps // POINTS) == 0:
            watch(step)
    return layer.head()


@torch.no_grad()
def curve_point(layer: BayesianLinear, step: int, sets: Mapping[str, tuple[Tensor, Tensor]]) -> Point:
    """Return loss and accuracy under the mean weights, so that watching uses no randomness."""
    point: Point = {"step": step}
    for name, (inputs, classes) in sets.items():
        if len(classes):
            found = log_probabilities(linear(inputs, layer.weight, layer.bias))
            point[f"{name}_loss"] = round(float(nll_loss(found, classes)), 4)
            point[f"{name}_accuracy"] = round(float((found.argmax(1) == classes).double().mean()), 4)
    return point
