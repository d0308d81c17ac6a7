"""Make other fields, cameras and faults out of ordinary photographs, a batch at a time."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from posterior_pole.training.anatomy.examples import Examples, is_right_eye


@dataclass(frozen=True)
class _Dice:
    """Each throw gives one number for each picture, shaped to multiply a batch."""

    pictures: int
    generator: torch.Generator

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        values = torch.empty(self.pictures, channels, 1, 1, device=self.generator.device)
        return values.uniform_(low, high, generator=self.generator)

    def chance(self, probability: float) -> Tensor:
        return self.between(0, 1) < probability

    def noise(self, channels: int, side: int) -> Tensor:
        shape = self.pictures, channels, side, side
        return torch.randn(shape, generator=self.generator, device=self.generator.device)


def augmented(examples: Examples, side: int, generator: torch.Generator) -> Examples:
    """Return the examples at this side, each seen through another field stop and spoilt a little."""
    dice = _Dice(len(examples), generator)
    seen = viewed(examples, _random_views(dice), side)
    coverage = (seen.pictures.amax(1, keepdim=True) / 16).clamp(max=1)
    pictures = _spoilt(seen.pictures / 255, dice) * coverage * _random_stops(dice, side)
    return Examples(255 * pictures.clamp(0, 1), seen.landmarks, seen.right_eye)


def viewed(examples: Examples, views: Tensor, side: int) -> Examples:
    """Resample each picture through an affine map `(2, 3)` from the new picture's points to its own."""
    grid = _grid(side, views.device)
    points = sum(grid[axis, ..., None] * views[:, None, None, :, axis] for axis in range(2))
    pictures = functional.grid_sample(
        examples.pictures.float(), points + views[:, None, None, :, 2], align_corners=False
    )
    (a, b), (c, d) = views[..., :2].permute(1, 2, 0)[..., None]
    x, y = (examples.landmarks - views[:, None, :, 2]).unbind(-1)
    landmarks = torch.stack([d * x - b * y, a * y - c * x], -1) / (a * d - b * c)[..., None]
    stated = torch.where(a[:, 0] < 0, 1 - examples.right_eye, examples.right_eye)
    right_eye = torch.where(examples.located, is_right_eye(landmarks).float(), stated)
    return Examples(pictures, landmarks, right_eye)


def _grid(side: int, device: torch.device) -> Tensor:
    steps = (2 * torch.arange(side, device=device) + 1) / side - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"))


def _random_views(dice: _Dice) -> Tensor:
    """Keep a field nearly as it is, cut a narrower one out of it, or move it partly out of the frame."""
    kind = dice.between(0, 1)
    usual, narrower = kind < 0.4, kind < 0.82
    scale = torch.where(
        usual, dice.between(0.88, 1.1), torch.where(narrower, dice.between(0.42, 0.9), dice.between(0.7, 1.4))
    )
    reach = torch.where(usual, 0.08, torch.where(narrower, 1.12 - scale, 0.7))
    shift, bearing = reach * dice.between(0, 1).sqrt(), dice.between(0, 2 * math.pi)
    turn = dice.between(-1, 1) * torch.where(dice.chance(0.3), 0.55, 0.2)
    across = scale * torch.where(dice.chance(0.5), -1, 1)
    down = scale * dice.between(0.93, 1.07) * torch.where(dice.chance(0.15), -1, 1)
    rows = [
        *(across * turn.cos(), -down * turn.sin(), shift * bearing.cos()),
        *(across * turn.sin(), down * turn.cos(), shift * bearing.sin()),
    ]
    return torch.stack(rows, 1).view(-1, 2, 3)


def _random_stops(dice: _Dice, side: int) -> Tensor:
    """Return masks of round, clipped and cut fields, some with a black patch."""
    x, y = _grid(side, dice.generator.device)
    radius = torch.where(dice.chance(0.65), dice.between(0.98, 1.04), dice.between(1, 1.6))
    bearing = dice.between(0, 2 * math.pi)
    patch = ((x - dice.between(-0.7, 0.7)).square() + (y - dice.between(-0.6, 0.6)).square()).sqrt()
    inside = [
        radius - torch.hypot(x, y),
        torch.where(dice.chance(0.35), dice.between(0.62, 0.98), 2) - y.abs(),
        torch.where(dice.chance(0.07), dice.between(0.5, 0.95), 2) - x.abs(),
        torch.where(dice.chance(0.08), dice.between(0, 0.8), 2) - x * bearing.cos() - y * bearing.sin(),
        patch - torch.where(dice.chance(0.1), dice.between(0.1, 0.45), -1),
    ]
    return (torch.stack(inside).amin(0) * side / 2 + 0.5).clamp(0, 1)


def _spoilt(pictures: Tensor, dice: _Dice) -> Tensor:
    """Change the colour and the lighting, and add blur, haze, spots that look like landmarks, and grain."""
    side = pictures.shape[-1]
    x, y = _grid(side, pictures.device)

    def smooth(values: Tensor) -> Tensor:
        return functional.interpolate(values, side, mode="bilinear")

    def spot(reach: float, least: float, most: float) -> Tensor:
        apart = (x - dice.between(-reach, reach)).square() + (y - dice.between(-reach, reach)).square()
        return torch.exp((-apart / dice.between(least, most).square()).clamp(min=-20))

    for cells, share in ((56, 0.2), (28, 0.08), (8, 0.02)):
        rows = dice.chance(share).flatten()
        pictures[rows] = smooth(functional.avg_pool2d(pictures[rows], side // cells))
    for strength in (dice.between(0, 1.2), dice.between(-0.7, 0)):
        pictures *= 1 + dice.chance(0.25) * strength * spot(1, 0.04, 0.25)
    haze = 1.3 * pictures.mean((2, 3), keepdim=True) * dice.between(0.8, 1.6, 3)
    pictures.lerp_(haze, dice.chance(0.2) * dice.between(0, 0.85))
    # Many cameras leave a pale reflection of their own lens in the middle of the field.
    pictures += dice.chance(0.25) * dice.between(0.05, 0.4) * spot(0.15, 0.05, 0.2)
    pictures.lerp_(pictures.mean(1, keepdim=True), dice.between(-0.25, 0.45))
    lighting = smooth(dice.noise(1, 4)) * dice.between(0, 1).square() * 0.45
    gain = dice.between(-0.6, 0.25) + dice.between(-0.2, 0.2, 3)
    logs = pictures.clamp_(1e-3, 1).log_() * dice.between(-0.35, 0.35).exp() + gain + lighting
    grain = _Dice(1, dice.generator).noise(3, side)
    return logs.exp_() + grain * (0.03 * dice.between(0, 1) ** 5)
