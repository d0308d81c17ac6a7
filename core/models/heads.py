"""A head is a distribution over linear classifiers, whichever method fitted it."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from posterior_pole.terms import FINDINGS

GRADE = "dr_grade"
TASKS = (GRADE, *FINDINGS)
"""A method has one head per task. Each is named after its column in a label table."""


@dataclass(frozen=True, eq=False)
class Classifiers:
    """A stack of linear classifiers: `weight` is `(draws, outputs, features)`, `bias` `(outputs,)`."""

    weight: Tensor = field(repr=False)
    bias: Tensor = field(repr=False)

    def logits(self, features: Tensor) -> Tensor:
        """`(..., features)` to `(..., draws, outputs)`."""
        flat = features @ self.weight.flatten(0, 1).T
        return flat.reshape(*features.shape[:-1], *self.weight.shape[:2]) + self.bias

    def paired_logits(self, features: Tensor) -> Tensor:
        """`(draws, features)` to `(draws, outputs)`."""
        return torch.einsum("df,dof->do", features, self.weight) + self.bias


@dataclass(frozen=True, eq=False)
class Head:
    """Weights `N(weight, scale²)`, `(outputs, features)`, whose inputs are dropped at the rate `dropout`.

    A variational head has no dropout, an MC-dropout head no scale, and a deterministic head neither.
    """

    weight: Tensor = field(repr=False)
    scale: Tensor = field(repr=False)
    bias: Tensor = field(repr=False)
    dropout: Tensor

    def draw(self, draws: int, task: str) -> Classifiers:
        """The same draws every time, so that a photograph meets them in any batch and any order."""
        generator = torch.Generator().manual_seed(TASKS.index(task))
        weight = self.weight[None]
        if self.scale.any():
            weight = weight + self.scale * torch.randn(draws, *self.weight.shape, generator=generator)
        if self.dropout:
            kept = torch.rand(draws, 1, self.weight.shape[1], generator=generator) >= self.dropout
            weight = weight * kept / (1 - self.dropout)
        return Classifiers(weight, self.bias)

    def rescaled(self, sharpness: float, offset: Tensor) -> "Head":
        """The head whose logits are `sharpness * logits + offset`."""
        return Head(
            sharpness * self.weight, sharpness * self.scale, sharpness * self.bias + offset, self.dropout
        )


def log_probabilities(logits: Tensor) -> Tensor:
    """Over the last axis. A single logit stands for two classes, absent and present."""
    if logits.shape[-1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=-1)
    return logits.log_softmax(-1)
