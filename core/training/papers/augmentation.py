"""The retinopathy paper's augmentation: flips, rotation, zoom and brightness."""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import affine_grid, grid_sample

ZOOM, BRIGHTNESS = (0.85, 1.1), (0.85, 1.15)


def augment(pictures: Tensor, generator: Generator) -> Tensor:
    """One mirror and any angle give both flips."""

    def between(low: float, high: float) -> Tensor:
        return torch.empty(len(pictures), device=pictures.device).uniform_(low, high, generator=generator)

    angle, down = between(-math.pi, math.pi), between(*ZOOM)
    across, zero = down * between(-1, 1).sign(), torch.zeros_like(down)
    turn = torch.stack(
        [angle.cos() * across, -angle.sin() * down, zero, angle.sin() * across, angle.cos() * down, zero], 1
    )
    grid = affine_grid(turn.view(-1, 2, 3), list(pictures.shape), align_corners=False)
    moved = grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    return moved * between(*BRIGHTNESS)[:, None, None, None]
