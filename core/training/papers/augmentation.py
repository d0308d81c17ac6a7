"""Augment pictures as the retinopathy paper does: by flips, rotation, zoom and brightness."""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import affine_grid, grid_sample

ZOOM, BRIGHTNESS = (0.85, 1.1), (0.85, 1.15)


def augment(pictures: Tensor, generator: Generator) -> Tensor:
    """Transform each picture at random. One mirror, with a rotation by any angle, covers both flips."""

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(len(pictures), device=pictures.device).uniform_(low, high, generator=generator)

    angle, down = uniform(-math.pi, math.pi), uniform(*ZOOM)
    across, zero = down * uniform(-1, 1).sign(), torch.zeros_like(down)
    transform = torch.stack(
        [angle.cos() * across, -angle.sin() * down, zero, angle.sin() * across, angle.cos() * down, zero], 1
    )
    grid = affine_grid(transform.view(-1, 2, 3), list(pictures.shape), align_corners=False)
    moved = grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    return moved * uniform(*BRIGHTNESS)[:, None, None, None]
