"""Fit a head to new cases, with its present posterior as the prior."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import nll_loss

from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.labels.splits import patients
from posterior_pole.models.bundle import Model
from posterior_pole.models.head_layers import BayesianLinear, DropoutLinear, VariationalLinear
from posterior_pole.models.heads import Head, log_probabilities
from posterior_pole.models.priors import NormalPrior, SpikeAndSlabPrior
from posterior_pole.options import Method, PriorName
from posterior_pole.training.heads.optimise import BATCH, fit

WIDENINGS = (0.5, 1, 2, 4)
"""Factors for the prior's scale. The posterior comes from other cameras, so the cases choose among them."""
BIAS_SCALE = 0.5
"""The biases have a prior too, or a grade that a clinic has not yet seen would be unlearnt."""
FOLDS, DEFAULT_STEPS = 4, 100


@dataclass(frozen=True)
class Update:
    method: Method | None = None
    """The method that the new model grades with. By default it is the old model's."""
    prior: PriorName = "normal"
    dropout: float | None = None
    epochs: float | None = None
    """Without a number of epochs, each head takes `DEFAULT_STEPS` steps."""
    rate: float = 0.04
    seed: int = 0

    def steps(self, cases: int) -> int:
        return DEFAULT_STEPS if self.epochs is None else math.ceil(self.epochs * max(1, cases / BATCH))


def update_head(
    model: Model,
    method: Method,
    task: str,
    cases: FeatureDataset,
    update: Update,
    widening: float,
    watch: Callable[[BayesianLinear, int], None] = lambda layer, step: None,
) -> Head:
    head, spread = model.heads[method][task], widening * model.heads[Method.MFVI][task].scale
    typical = float(spread.mean())
    layer: BayesianLinear
    if method is Method.MFVI:
        prior = NormalPrior(spread) if update.prior == "normal" else SpikeAndSlabPrior.around(typical)
        layer = VariationalLinear(head.weight, head.bias, prior, float(head.scale.mean()))
    else:
        rate = float(update.dropout or head.dropout) if method is Method.MC_DROPOUT else 0.0
        layer = DropoutLinear(head.weight, head.bias, spread, rate)
    inputs, classes = standardised(model, cases, task)
    generator, steps = torch.Generator().manual_seed(update.seed), update.steps(len(classes))
    return fit(
        layer,
        inputs,
        classes,
        typical,
        generator,
        lambda step: watch(layer, step),
        steps,
        update.rate,
        BIAS_SCALE,
    )


def choose_widening(model: Model, task: str, cases: FeatureDataset, update: Update) -> float:
    """Choose the prior's scale by the deterministic head's log loss, cross-validated by patient."""
    parts = [
        (cases.where(~out), standardised(model, cases.where(out), task)) for out in folds(cases, update.seed)
    ]

    def log_loss(widening: float) -> float:
        total = 0.0
        for rest, (inputs, classes) in parts:
            head = update_head(model, Method.DETERMINISTIC, task, rest, update, widening)
            total += float(
                nll_loss(log_probabilities(inputs @ head.weight.T + head.bias), classes, reduction="sum")
            )
        return total

    return min(WIDENINGS, key=log_loss)


def folds(cases: FeatureDataset, seed: int) -> list[NDArray[np.bool_]]:
    """Mark the rows that each fold holds out. A patient's photographs stay together."""
    patient = patients(cases.table).to_numpy()
    fold = np.random.default_rng(seed).permutation(patient.max() + 1)[patient] % FOLDS
    return [fold == number for number in np.unique(fold)]


def standardised(model: Model, cases: FeatureDataset, task: str) -> tuple[Tensor, Tensor]:
    features, classes = cases.labelled(task)
    return model.space.standardise(features), classes
