"""Augment or spoil batches of pictures, which are `(n, 3, side, side)` with values from 0 to 1."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, conv2d, grid_sample


def augment(pictures: Tensor) -> Tensor:
    """Vary what differs between cameras and operators, without changing any label."""
    pictures = _random_affine(pictures)
    lit, (across, down) = _lit(pictures), _axes(pictures)
    radius = (across**2 + down**2).sqrt()

    def uniform(low: float, high: float) -> Tensor:
        return _uniform(pictures, low, high)

    def chance(share: float) -> Tensor:
        return uniform(0, 1) < share

    mean, grey = _mean_colour(pictures), pictures.mean(1, keepdim=True)
    lighted = mean + (grey + (pictures - grey) * uniform(0.65, 1.25) - mean) * uniform(0.8, 1.3)
    lighted = lighted * uniform(-0.35, 0.3).exp() * torch.cat([uniform(-0.13, 0.13) for _ in "rgb"], 1).exp()
    lighted = lighted * (
        1 + uniform(-0.2, 0.2) * across + uniform(-0.2, 0.2) * down + uniform(-0.3, 0.1) * radius**2
    )
    lighted = lighted.clamp(1e-4, 1) ** uniform(-0.25, 0.25).exp()
    pictures = torch.where(chance(0.85), lighted * lit, pictures)

    detail = pictures - _blurred(pictures, uniform(0.4, 1.2), 3)
    pictures = pictures + detail * torch.where(chance(0.2), -1.0, chance(0.3) * uniform(0, 1.2))
    pictures = pictures + torch.randn_like(pictures) * chance(0.4) * uniform(0, 0.02) * lit
    # The outline of the field gives away the camera, and in APTOS the camera gives away the grade.
    pictures = pictures * (down.abs() < torch.where(chance(0.3), uniform(0.72, 1), 2.0))
    return (pictures * (radius < torch.where(chance(0.3), uniform(0.92, 1.05), 2.0))).clamp(0, 1)


def spoil(pictures: Tensor) -> Tensor:
    """Make pictures ungradable by defocus, darkness, glare, haze, noise or shadow."""
    lit, (across, down), noise = _lit(pictures), _axes(pictures), torch.randn_like(pictures)

    def uniform(low: float, high: float) -> Tensor:
        return _uniform(pictures, low, high)

    angle, defocused = uniform(0, 2 * math.pi), _blurred(pictures, uniform(3, 9), 24) * lit
    kinds = torch.stack(
        [
            defocused,
            defocused + noise * 0.01 * lit,
            ((pictures * uniform(0.02, 0.09) + noise * 0.004) * 255).round() / 255,
            (pictures + uniform(0.75, 0.95)) * lit,
            torch.lerp(defocused, (_mean_colour(pictures) + uniform(0, 0.3)) * lit, uniform(0.4, 0.9)),
            pictures + noise * uniform(0.12, 0.35),
            pictures * torch.sigmoid((angle.cos() * across + angle.sin() * down - uniform(0.15, 0.6)) * 10),
        ]
    )
    return kinds[torch.randint(len(kinds), (len(pictures),)), torch.arange(len(pictures))].clamp(0, 1)


def _random_affine(pictures: Tensor) -> Tensor:
    def uniform(low: float, high: float) -> Tensor:
        return _uniform(pictures, low, high).flatten()

    angle = torch.where(uniform(0, 1) < 0.5, uniform(-math.pi, math.pi), uniform(-0.25, 0.25))
    zoom, aspect = uniform(0.84, 1.08), uniform(-0.1, 0.1).exp()
    across, down = zoom * aspect * uniform(-1, 1).sign(), zoom / aspect
    rows = [
        angle.cos() * across,
        -angle.sin() * down,
        uniform(-0.05, 0.05),
        angle.sin() * across,
        angle.cos() * down,
        uniform(-0.05, 0.05),
    ]
    grid = affine_grid(torch.stack(rows, 1).view(-1, 2, 3), pictures.shape, align_corners=False)
    return grid_sample(pictures, grid, "bicubic", align_corners=False).clamp(0, 1)


def _blurred(pictures: Tensor, sigma: Tensor, radius: int) -> Tensor:
    taps = torch.exp(
        -0.5 * (torch.arange(-radius, radius + 1, device=pictures.device) / sigma.view(-1, 1)) ** 2
    )
    taps = (taps / taps.sum(1, keepdim=True)).repeat_interleave(3, 0)
    planes = conv2d(pictures.flatten(0, 1)[None], taps[:, None, None], padding=(0, radius), groups=len(taps))
    return conv2d(planes, taps[:, None, :, None], padding=(radius, 0), groups=len(taps)).reshape(
        pictures.shape
    )


def _uniform(pictures: Tensor, low: float, high: float) -> Tensor:
    return pictures.new_empty(len(pictures), 1, 1, 1).uniform_(low, high)


def _lit(pictures: Tensor) -> Tensor:
    return (pictures.amax(1, keepdim=True) > 0.04).float()


def _mean_colour(pictures: Tensor) -> Tensor:
    lit = _lit(pictures)
    return (pictures * lit).sum((2, 3), keepdim=True) / lit.sum((2, 3), keepdim=True).clamp(min=1)


def _axes(pictures: Tensor) -> tuple[Tensor, Tensor]:
    axis = torch.linspace(-1, 1, pictures.shape[-1], device=pictures.device)
    return axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)
