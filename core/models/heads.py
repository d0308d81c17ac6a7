"""A head is a distribution over linear classifiers, whichever method fitted it."""

from dataclasses import dataclass, field

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class Classifiers:
    """A stack of linear classifiers: `weight` is `(draws, outputs, features)`.

    `bias` is `(outputs,)`, or `(..., draws, outputs)` if each picture and draw has its own.
    """

    weight: Tensor = field(repr=False)
    bias: Tensor = field(repr=False)

    def logits(self, features: Tensor) -> Tensor:
        """Map `(..., features)` to `(..., draws, outputs)`."""
        flat = features @ self.weight.flatten(0, 1).T
        return flat.reshape(*features.shape[:-1], *self.weight.shape[:2]) + self.bias

    def paired_logits(self, features: Tensor) -> Tensor:
        """Map `(draws, features)` to `(draws, outputs)`, giving each classifier its own row."""
        return torch.einsum("df,dof->do", features, self.weight) + self.bias


@dataclass(frozen=True, eq=False)
class Head:
    """The weights, `(outputs, features)`, are `N(weight, scale²)`; inputs drop out at the rate `dropout`.

    A variational head has no dropout, an MC-dropout head no scale, and a deterministic head neither.
    """

    weight: Tensor = field(repr=False)
    scale: Tensor = field(repr=False)
    bias: Tensor = field(repr=False)
    dropout: Tensor

    def draw(self, draws: int, seed: int) -> Classifiers:
        """Draw classifiers from the head. The same seed always gives the same ones."""
        generator = torch.Generator().manual_seed(seed)
        weight = self.weight[None]
        if self.scale.any():
            weight = weight + self.scale * torch.randn(draws, *self.weight.shape, generator=generator)
        if self.dropout:
            kept = torch.rand(draws, 1, self.weight.shape[1], generator=generator) >= self.dropout
            weight = weight * kept / (1 - self.dropout)
        return Classifiers(weight, self.bias)

    def rescaled(self, sharpness: float, offset: Tensor) -> Head:
        """Return the head whose logits are `sharpness * logits + offset`."""
        return Head(
            sharpness * self.weight, sharpness * self.scale, sharpness * self.bias + offset, self.dropout
        )


def log_probabilities(logits: Tensor) -> Tensor:
    """Take the log softmax over the last axis. A single logit stands for two classes, absent and present."""
    if logits.shape[-1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=-1)
    return logits.log_softmax(-1)
