"""Make crops look as if other cameras had taken them, and transplant lesions from one eye to another."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from posterior_pole.training.lesions.crops import Crops, Pool, Random

DARK = 12
"""The surround of a frame is darker than this."""


def lifted_lesions(pool: Pool) -> Pool:
    """Return, in place of each picture, what its lesions add to the retina, as a share of the light there."""
    layers, kept = torch.empty_like(pool.pixels, dtype=torch.half), pool.masks.clone()
    for pixels, layer, masks in zip(pool.pixels, layers, kept, strict=True):
        picture = pixels[None].float()
        inside = _well_inside(picture)
        lesion = functional.max_pool2d(masks.amax(0)[None, None] / 255, 7, 1, 3)
        clear = (1 - lesion) * inside
        light, clear = functional.avg_pool2d(picture * clear, 4), functional.avg_pool2d(clear, 4)
        retina = light.sum((2, 3), keepdim=True) / (clear.sum() + 1)
        for width in (41, 13, 5):  # Each finer average takes over wherever it has pixels to go by.
            retina = (_box(light, width) + 0.02 * retina) / (_box(clear, width) + 0.02)
        retina = functional.interpolate(retina, picture.shape[2:], mode="bilinear")
        layer[:] = (_box(lesion * inside, 3) * (picture - retina) / _light(retina))[0]
        masks.mul_(inside[0].byte())
    return replace(pool, pixels=layers, masks=kept)


def with_transplants(crops: Crops, lesions: Crops, coarse: Tensor, random: Random) -> Crops:
    """Add lifted lesions to some crops, blurred where `coarse` is 1.

    Without lesions in the pictures of other cameras, the network would learn that those never show any.
    """
    count = len(crops.pixels)
    chosen = (random.uniform(0, 1, count, 1, 1, 1) < 0.3 + 0.15 * coarse) * _well_inside(crops.pixels)
    layers = lesions.pixels.lerp(_box(_box(lesions.pixels, 3), 3), coarse)
    strength = chosen * random.uniform(0.8, 1.2, count, 1, 1, 1)
    pixels = crops.pixels + strength * layers * _light(crops.pixels)
    return Crops(pixels, torch.maximum(crops.masks, chosen * lesions.masks), crops.weights)


def from_other_cameras(pixels: Tensor, random: Random) -> Tensor:
    """Add dust and reflections, and change the colour, light, haze, sharpness and noise."""
    count, side = len(pixels), pixels.shape[-1]
    lit, strength = _lit(pixels), random.uniform(0.1, 1.3, count, 1, 1, 1).clamp(max=1)

    def amount(low: float, high: float, channels: int = 1) -> Tensor:
        return strength * random.uniform(low, high, count, channels, 1, 1)

    # Dust dims every colour alike, whereas blood dims green the most.
    dust = random.chance(0.3, count) * _spots(count, side, 1 + side // 56, (1.8, 5.5), random)
    picture = (pixels / 255).clamp(1e-4, 1) * (1 - 0.25 * dust)
    picture = picture + 0.25 * random.chance(0.15, count) * lit * _spots(
        count, side, 1 + side // 400, (6, 50), random
    )

    red, green, blue = torch.split(picture, 1, dim=1)
    picture = torch.cat([red, green, blue.lerp(green, amount(-0.3, 0.8).clamp(min=0))], 1)
    picture = picture.lerp(picture.mean(1, keepdim=True), amount(-0.25, 0.35)).clamp(min=1e-4)
    shading = functional.interpolate(random.normal(count, 1, 3, 3), side, mode="bicubic")
    gain = amount(-0.5, 0.35) + amount(-0.2, 0.2, 3) + amount(0, 0.2) * shading
    picture = picture ** amount(-0.3, 0.3).exp() * gain.exp()
    veil = picture.mean((2, 3), keepdim=True).lerp(random.uniform(0.3, 0.6, count, 3, 1, 1), 0.4)
    picture = picture.lerp(veil, lit * amount(-0.4, 0.4).clamp(min=0))

    picture = picture.lerp(_box(_box(picture, 3), 3), amount(-0.8, 1))
    noise = random.normal(count, 3, side, side) + random.normal(count, 1, side, side)
    noise = noise.lerp(2 * _box(noise, 3), random.chance(0.5, count))
    return (255 * picture + lit * amount(-1.5, 2.5).clamp(min=0) * noise).clamp(0, 255).round()


def _spots(count: int, side: int, spots: int, deviations: tuple[float, float], random: Random) -> Tensor:
    """Return soft, nearly round spots of random places and strengths, from 0 to 1."""
    widths = random.uniform(*deviations, 1, count, spots, 1) * random.uniform(0.85, 1.15, 2, count, spots, 1)
    offsets = torch.arange(side, device=random.device) - random.uniform(0, side, 2, count, spots, 1)
    down, across = (-0.5 * (offsets / widths) ** 2).exp()
    return torch.tanh((random.uniform(0.15, 1.2, count, spots, 1) * down).mT @ across)[:, None]


def _box(pictures: Tensor, width: int) -> Tensor:
    """Blur with a square of an odd width. On a CPU, adding shifted copies is much quicker than pooling."""
    blurred = functional.pad(pictures, (width // 2,) * 4, mode="replicate")
    for axis in (2, 3):
        first, *others = blurred.unfold(axis, width, 1).unbind(-1)
        blurred = sum(others, first)
    return blurred / width**2


def _lit(pictures: Tensor) -> Tensor:
    return (pictures.amax(1, keepdim=True) > DARK).float()


def _well_inside(pictures: Tensor) -> Tensor:
    return (_box((pictures.amax(1, keepdim=True) > 3 * DARK).float(), 13) > 0.99).float()


def _light(pictures: Tensor) -> Tensor:
    """Blue is left out, since cameras differ most in it."""
    return pictures[:, :2].mean(1, keepdim=True) + 8
