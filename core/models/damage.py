"""The damage model says how a photograph's answer might differ if the picture were sound.

It sees only the trunk's features. It describes the five grades by four nested log odds, and predicts
quantiles of the change in each, so the change can be as skewed as the damage makes it.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad, silu, softplus

from posterior_pole.terms import CAUSES

KNOTS = torch.linspace(-2.4, 2.4, 9)
"""The quantiles are predicted at these standard normal scores, and joined by straight lines."""
MEDIAN = len(KNOTS) // 2
ODDS = 4
OUTPUTS = ODDS * len(KNOTS) + len(CAUSES)
LARGEST_FEATURE = 6
"""Standardised features are clipped here, so that a strange picture cannot get a wild answer."""


def nested_log_odds(logits: Tensor) -> Tensor:
    """Map the logits of the five grades to four log odds, over the last axis.

    They are of referable disease; of mild disease, if it is not referable; of severe or proliferative
    disease, if it is referable; and of proliferative disease, if it is severe or worse.
    """
    none, mild, moderate, severe, proliferative = logits.unbind(-1)
    severe_or_worse = severe.logaddexp(proliferative)
    referable = moderate.logaddexp(severe_or_worse) - none.logaddexp(mild)
    return torch.stack([referable, mild - none, severe_or_worse - moderate, proliferative - severe], -1)


def grade_log_probabilities(log_odds: Tensor) -> Tensor:
    """Invert `nested_log_odds`."""
    referable, mild, severe, proliferative = logsigmoid(log_odds).unbind(-1)
    not_referable, not_mild, not_severe, not_proliferative = logsigmoid(-log_odds).unbind(-1)
    grades = [
        not_referable + not_mild,
        not_referable + mild,
        referable + not_severe,
        referable + severe + not_proliferative,
        referable + severe + proliferative,
    ]
    return torch.stack(grades, -1)


@dataclass(frozen=True, eq=False)
class Damage:
    """This is the damage model's estimate for one photograph, or for many along a first axis."""

    quantiles: Tensor
    """These are of the sound picture's log odds less this one's: `(..., odds, knots)`."""
    cause_logits: Tensor
    """There is one for each of `terms.CAUSES`."""

    @property
    def scale(self) -> Tensor:
        """Return the spread of the change in the log odds of referable disease, as a standard deviation."""
        referable = self.quantiles[..., 0, :]
        return (referable[..., -2] - referable[..., 1]) / (KNOTS[-2] - KNOTS[1])

    def changes(self, scores: Tensor, widening: float, floor: float) -> Tensor:
        """Map normal scores `(draws, odds)` to draws of the change in log odds, `(..., draws, odds)`.

        A head's own draws already scatter, so only the part of the widened scale above `floor` is added.
        """
        share = (widening**2 - (floor / self.scale) ** 2).clamp(min=0).sqrt()[..., None, None]
        median = self.quantiles[..., None, :, MEDIAN]
        drawn = torch.einsum("...ok,dok->...do", self.quantiles, _interpolation(scores))
        return share.clamp(max=1) * median + share * (drawn - median)


@dataclass(frozen=True, eq=False)
class DamageModel:
    """This is an ensemble of small networks. Each layer's first axis counts the members."""

    grade_weight: Tensor = field(repr=False)
    grade_bias: Tensor = field(repr=False)
    """The networks also see the log odds of this copy of the grade's head, which retraining leaves alone."""
    projection: Tensor = field(repr=False)
    first_layer: Tensor = field(repr=False)
    second_layer: Tensor = field(repr=False)
    last_layer: Tensor = field(repr=False)
    """The last row of each of these three layers is its bias."""
    correlation: Tensor = field(repr=False)
    """This joins the changes in the four log odds, as a Gaussian copula."""

    def log_odds(self, standardised: Tensor) -> Tensor:
        return nested_log_odds(standardised @ self.grade_weight.T + self.grade_bias)

    def by_member(self, standardised: Tensor, dropout: Tensor | float = 1) -> Damage:
        """Map `(pictures, features)` to each member's estimate. `dropout` multiplies the features."""
        projected = (standardised.clamp(-LARGEST_FEATURE, LARGEST_FEATURE) * dropout) @ self.projection
        log_odds = self.log_odds(standardised).expand(len(self.projection), -1, -1)
        hidden = torch.cat([projected, log_odds / 3], -1)
        for layer in (self.first_layer, self.second_layer):
            hidden = silu(_affine(hidden, layer))
        curves, causes = _affine(hidden, self.last_layer).tensor_split([ODDS * len(KNOTS)], -1)
        curves = torch.unflatten(curves, -1, (ODDS, len(KNOTS)))
        # The first output is the median. The others are the steps between quantiles, which cannot cross.
        rising = pad((softplus(curves[..., 1:] - 1) + 1e-3).cumsum(-1), (1, 0))
        return Damage(curves[..., :1] + rising - rising[..., MEDIAN, None], causes)

    def estimate(self, standardised: Tensor) -> Damage:
        """Map `(..., features)` to the mean of the members' estimates."""
        pictures = standardised.shape[:-1]
        members = self.by_member(standardised.reshape(-1, standardised.shape[-1]))
        return Damage(
            members.quantiles.mean(0).reshape(*pictures, ODDS, len(KNOTS)),
            members.cause_logits.mean(0).reshape(*pictures, len(CAUSES)),
        )

    def draw_scores(self, draws: int, seed: int) -> Tensor:
        """Draw correlated normal scores, `(draws, odds)`. They are stratified, to reach both tails."""
        generator = torch.Generator().manual_seed(seed)
        strata = torch.stack([torch.randperm(draws, generator=generator) for _ in range(ODDS)], -1)
        scores: Tensor = (
            torch.special.ndtri((strata + 0.5) / draws) @ torch.linalg.cholesky(self.correlation).T
        )
        return scores


def _affine(inputs: Tensor, layer: Tensor) -> Tensor:
    return inputs @ layer[:, :-1] + layer[:, -1:]


def _interpolation(scores: Tensor) -> Tensor:
    """Return each score's weight on each knot. Beyond the outer knots, the lines go straight on."""
    place = (scores - KNOTS[0]) / (KNOTS[1] - KNOTS[0])
    below = place.floor().clamp(0, len(KNOTS) - 2)
    knots, share = torch.eye(len(KNOTS)), (place - below)[..., None]
    return (1 - share) * knots[below.long()] + share * knots[below.long() + 1]
