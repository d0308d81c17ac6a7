"""Cut batches of turned and scaled crops from pictures that are kept on the training device."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.pictures import Masked

CENTRES_PER_KIND, CENTRES_ANYWHERE = 24, 64
"""A picture's crops are centred near this many pixels of each kind of lesion, and this many of its retina."""
ZOOM = 0.25
"""A crop's scale has a logarithm within this of zero, which covers fields from about 40 to 60 degrees."""


class Random:
    """This draws random numbers on a device, in shapes that broadcast over a batch."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.device, self.generator = device, torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, high, generator=self.generator)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, device=self.device, generator=self.generator)

    def chance(self, probability: float, count: int) -> Tensor:
        """Return 1 or 0 for each picture of a batch."""
        return (self.uniform(0, 1, count, 1, 1, 1) < probability).float()

    def indices(self, below: int, count: int) -> Tensor:
        return torch.randint(below, (count,), device=self.device, generator=self.generator)


@dataclass(frozen=True, eq=False)
class Crops:
    pixels: Tensor
    """These are `(crops, 3, side, side)`, from 0 to 255."""
    masks: Tensor
    """These are `(crops, kinds, side, side)`, from 0 to 1."""
    weights: Tensor
    """These are `(crops, kinds)`, and zero for a kind of which a mask says nothing."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat(tensors) for tensors in zip(*(vars(p).values() for p in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Pool:
    """Framed pictures of one size, laid out as `Crops` are. Their masks run to 255, and have any size."""

    pixels: Tensor
    masks: Tensor
    weights: Tensor
    centres: Tensor
    """These are `(pictures, centres, 2)`, as x and y from -1 to 1."""

    @classmethod
    def of(cls, pictures: Sequence[Pixels], masks: Tensor, weights: Tensor, random: Random) -> Self:
        pixels = torch.from_numpy(np.stack(pictures)).to(random.device).permute(0, 3, 1, 2)
        masks = masks.to(random.device)
        centres = torch.stack([_centres(*pair, random) for pair in zip(pixels, masks, strict=True)])
        return cls(pixels, masks, weights.to(random.device), centres)

    @classmethod
    def of_masked(cls, pictures: Sequence[Masked], random: Random) -> Self:
        numbers = torch.from_numpy(np.stack([picture.mask for picture in pictures]))
        kinds = torch.arange(1, len(LESIONS) + 1, dtype=torch.uint8).view(-1, 1, 1)
        masks = (numbers[:, None] == kinds).view(torch.uint8).mul_(255)  # A copy would take a gigabyte.
        weights = torch.tensor([picture.marked for picture in pictures]).float()
        return cls.of([picture.pixels for picture in pictures], masks, weights, random)

    @classmethod
    def of_healthy(cls, pictures: Sequence[Pixels], random: Random) -> Self:
        weights = torch.ones(len(pictures), len(LESIONS))
        return cls.of(pictures, torch.zeros(*weights.shape, 1, 1, dtype=torch.uint8), weights, random)

    def crops(self, count: int, side: int, share: float, random: Random) -> Crops:
        """Return crops of `side` pixels, each of which spans about `share` of its frame."""
        chosen = random.indices(len(self.pixels), count)
        centres = self.centres[chosen, random.indices(self.centres.shape[1], count)]
        centres = centres + random.uniform(-0.6 * share, 0.6 * share, count, 2)
        # A crop that is centred on the rim would be half black.
        centres = centres / (centres.norm(dim=1, keepdim=True) / (1 - 0.8 * share)).clamp(min=1)
        angle, scale = random.uniform(0, math.tau, count), share * random.uniform(-ZOOM, ZOOM, count).exp()
        cosine, sine, mirror = scale * angle.cos(), scale * angle.sin(), 2 * random.indices(2, count) - 1
        rows = mirror * cosine, -sine, centres[:, 0], mirror * sine, cosine, centres[:, 1]
        grid = functional.affine_grid(torch.stack(rows, 1).view(count, 2, 3), [count, 1, side, side], False)
        reach = share * math.exp(ZOOM) * math.sqrt(2)
        return Crops(
            _sampled(self.pixels, chosen, grid, reach, "bicubic"),
            _sampled(self.masks, chosen, grid, reach, "bilinear") / 255,
            self.weights[chosen],
        )


def _sampled(pictures: Tensor, chosen: Tensor, grid: Tensor, reach: float, mode: str) -> Tensor:
    """Sample the chosen pictures on their grids, none of which spans more than `reach` of a picture."""
    side = pictures.shape[-1]
    width = math.ceil(reach * side) + 4
    if 2 * width > side:
        windows = pictures[chosen]
    else:  # Turning whole pictures into floats would take a CPU longer than the network does.
        centres = (grid[:, 0, 0] + grid[:, -1, -1]) / 2
        corners = (((centres + 1) * side - width) / 2).round().long().clamp(0, side - width)
        windows = pictures.unfold(2, width, 1).unfold(3, width, 1)[chosen, :, corners[:, 1], corners[:, 0]]
        grid = ((grid + 1) * side - 2 * corners[:, None, None]) / width - 1
    return functional.grid_sample(windows.float(), grid, mode, align_corners=False)


def _centres(pixels: Tensor, masks: Tensor, random: Random) -> Tensor:
    """Return places on each kind of lesion, and anywhere on the retina in place of a kind that is absent."""
    side = 128
    retina = (functional.interpolate(pixels[None, :1].float(), side)[0] > 20) + 1e-6
    lesions = functional.adaptive_max_pool2d((masks > 127).float(), side)
    chances = (torch.cat([retina, lesions + 1e-9 * retina])).flatten(1)
    drawn = torch.multinomial(chances, CENTRES_ANYWHERE, replacement=True, generator=random.generator)
    cells = torch.cat([drawn[0], drawn[1:, :CENTRES_PER_KIND].flatten()])
    return (torch.stack([cells % side, cells // side], 1) + 0.5) * 2 / side - 1
