"""Fit the damage model on pairs of a sound picture and a copy of it. It needs no labels."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.models.card import GRADE, TASKS, DamageCard
from posterior_pole.models.damage import KNOTS, ODDS, OUTPUTS, DamageModel, nested_log_odds
from posterior_pole.models.heads import Head
from posterior_pole.options import DEFAULT_DRAWS

MEMBERS, PROJECTED, HIDDEN = 4, 64, 128
STEPS, BATCH, RATE, WEIGHT_DECAY, DROPOUT = 2200, 256, 0.003, 0.3, 0.5
ODDS_WEIGHTS = torch.tensor([1, 0.4, 0.4, 0.3])
"""The log odds of referable disease count most in the loss, because they decide who is cleared."""
CAUSE_WEIGHT = 5
DAMAGED_COVERAGE = 0.965
"""This is above the credible level, because intervals hold less often under damage that was not fitted."""
WIDENINGS = (0.8, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5)
FLOORS = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each row has the standardised features of a picture that is `seen`, and of its `sound` original."""

    seen: Tensor
    sound: Tensor
    damaged: Tensor
    """This is false where the copy was only turned or shifted."""


@on_one_core()
def fit_damage_model(head: Head, pairs: Pairs, pictures: Tensor, causes: Tensor, seed: int) -> DamageModel:
    """Minimise the quantile loss on the pairs, and the log loss of the `causes` of other `pictures`.

    `causes` holds a probability for each cause of each picture.
    """
    generator = torch.Generator().manual_seed(seed)
    layers = [
        _starting_layer(inputs, outputs, generator)
        for inputs, outputs in (
            (head.weight.shape[1], PROJECTED),
            (PROJECTED + ODDS + 1, HIDDEN),
            (HIDDEN + 1, HIDDEN),
            (HIDDEN + 1, OUTPUTS),
        )
    ]
    projection, first, second, last = layers
    model = DamageModel(head.weight, head.bias, projection, first, second, last, torch.eye(ODDS))
    changes = model.log_odds(pairs.sound) - model.log_odds(pairs.seen)
    optimiser = torch.optim.AdamW(layers, RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, total_steps=STEPS, pct_start=0.1)
    for _ in range(STEPS):
        paired, named = (
            torch.randint(len(rows), (BATCH,), generator=generator) for rows in (changes, causes)
        )
        inputs = torch.cat([pairs.seen[paired], pictures[named]])
        kept = torch.rand(inputs.shape, generator=generator) >= DROPOUT
        found = model.by_member(inputs, kept / (1 - DROPOUT))
        loss = _quantile_loss(found.quantiles[:, :BATCH], changes[paired])
        loss += CAUSE_WEIGHT * _cause_loss(found.cause_logits[:, BATCH:], causes[named])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    for layer in layers:
        layer.requires_grad_(False)
    return replace(model, correlation=_correlation(model.estimate(pairs.seen).quantiles, changes))


def _starting_layer(inputs: int, outputs: int, generator: Generator) -> Tensor:
    uniform = 2 * torch.rand(MEMBERS, inputs, outputs, generator=generator) - 1
    return (uniform / float(np.sqrt(inputs))).requires_grad_()


def _quantile_loss(quantiles: Tensor, changes: Tensor) -> Tensor:
    """Return the pinball loss (Koenker and Bassett 1978), with the tails weighted up."""
    levels, errors = torch.special.ndtr(KNOTS), changes[..., None] - quantiles
    losses = torch.maximum(levels * errors, (levels - 1) * errors) * (KNOTS**2 / 4).exp()
    return (losses.mean(-1) @ ODDS_WEIGHTS).mean()


def _cause_loss(logits: Tensor, causes: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, causes.expand_as(logits))


def _correlation(quantiles: Tensor, changes: Tensor) -> Tensor:
    """Correlate the places of the true changes among their quantiles. A prior keeps the matrix regular."""
    places = (changes[..., None] > quantiles).sum(-1) - len(KNOTS) / 2
    covariance = places.T @ places + 10 * torch.eye(ODDS)
    deviation = covariance.diagonal().sqrt()
    return covariance / deviation.outer(deviation)


@on_one_core()
def calibrate_damage(model: DamageModel, head: Head, pairs: Pairs) -> DamageCard:
    """Choose how much to add to one head's draws, so that its intervals hold the sound picture's answer."""
    seed = TASKS[GRADE].seed
    classifiers, scores = head.draw(DEFAULT_DRAWS, seed), model.draw_scores(DEFAULT_DRAWS, seed)[:, :1]
    originals, original_of = torch.unique(pairs.sound, dim=0, return_inverse=True)
    features = torch.cat([pairs.seen, originals])
    own, damage = nested_log_odds(classifiers.logits(features))[..., 0], model.estimate(features)
    damage = replace(damage, quantiles=damage.quantiles[:, :1])

    def tried(widening: float, floor: float) -> DamageCard:
        draws = (own + damage.changes(scores, widening, floor)[..., 0]).sigmoid()
        seen, sound = draws.tensor_split([len(pairs.seen)])
        below = (seen < sound.mean(1)[original_of, None]).double().mean(1)
        holds = ((below - 0.5).abs() <= CREDIBLE_LEVEL / 2).double()
        damaged, turned = (float(holds[rows].mean()) for rows in (pairs.damaged, ~pairs.damaged))
        return DamageCard(widening, floor, {"damaged": damaged, "turned": turned})

    def shortfall(card: DamageCard) -> float:
        return abs(card.coverage["damaged"] - DAMAGED_COVERAGE) + abs(
            card.coverage["turned"] - CREDIBLE_LEVEL
        )

    return min(itertools.starmap(tried, itertools.product(WIDENINGS, FLOORS)), key=shortfall)
