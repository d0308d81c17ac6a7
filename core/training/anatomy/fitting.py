"""Fit a network of votes to examples, for a given time."""

import math
import time
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from posterior_pole.anatomy.network import SIDE, Votes, cell_centres
from posterior_pole.inference.network_predictor import mixed_precision
from posterior_pole.progress import Track
from posterior_pole.training.anatomy.augmentation import augmented
from posterior_pole.training.anatomy.examples import Examples, span_of

RATE = 3e-3
_WARM_UP = 0.05
_NEARBY = 0.22
"""The cells within about this distance of a landmark are taught to vote for it."""


def fit(
    network: nn.Module,
    examples: Examples,
    chances: Tensor,
    generator: torch.Generator,
    *,
    batch: int,
    seconds: float,
    track: Track,
    description: str,
) -> int:
    """Draw examples in proportion to their `chances`, and return how many steps there was time for."""
    steps = 0
    network.train()
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.03)
    start = time.monotonic()
    for percent in track(range(1, 101), total=100, description=description):
        for done in _shares_of_time(start, seconds, until=percent / 100):
            optimiser.param_groups[0]["lr"] = RATE * min((done + 0.002) / _WARM_UP, _cosine(done))
            rows = torch.multinomial(chances, batch, replacement=True, generator=generator)
            seen = augmented(examples[rows], SIDE, generator)
            loss = loss_of(vote(network, seen.pictures), seen)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
            steps += 1
    network.eval()
    return steps


def vote(network: nn.Module, pictures: Tensor) -> Votes:
    with mixed_precision(pictures.device):
        votes: Votes = network(pictures)
    return votes


def loss_of(votes: Votes, truth: Examples) -> Tensor:
    """Return the negative log likelihood of all that is known, plus a pull towards voting from nearby."""
    located, landmarks = truth.located, truth.landmarks.nan_to_num()
    joint = votes.log_weights + votes.log_densities(landmarks)
    cells = cell_centres(math.isqrt(joint.shape[-1]), joint.device)
    apart = (cells - landmarks.clamp(-1, 1).unsqueeze(2)).square().sum(-1)
    nearby = (-apart / _NEARBY**2).softmax(-1)
    placing = -(joint.logsumexp(-1) + 0.5 * (nearby * joint).sum(-1)).mean(1)
    span = 5 * (votes.log_span - span_of(landmarks).clamp(min=0.05).log()).abs()
    eye = functional.binary_cross_entropy_with_logits(
        votes.right_eye, truth.right_eye.nan_to_num(), reduction="none"
    )
    return (located * (placing + span) + 2 * truth.right_eye.isfinite() * eye).mean()


def _shares_of_time(start: float, seconds: float, until: float) -> Iterator[float]:
    while (done := (time.monotonic() - start) / seconds) < until:
        yield done


def _cosine(done: float) -> float:
    return (1 + math.cos(math.pi * done)) / 2
