"""Damage a sound photograph as an operator, a camera or an export might.

Each kind of damage takes a strength from 0, which barely shows, to 1, which hides most lesions.
Sizes are in pixels of a framed picture, which is 448 px across.
"""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from posterior_pole.imaging import degrade
from posterior_pole.imaging.compression import recompress
from posterior_pole.imaging.field import lit_part
from posterior_pole.imaging.pixels import Pixels

Strengths = Mapping[str, float]
"""The strength of each kind of damage that one copy of a photograph suffers."""

GAMMA = 2.2
LEVELS = np.arange(256) / 255


def _between(mildest: float, worst: float, strength: float) -> float:
    """Interpolate geometrically, so that equal steps of strength look about equally large."""
    return float(mildest * (worst / mildest) ** strength)


def _as_bytes(values: NDArray[np.floating]) -> Pixels:
    return np.asarray(values.round().clip(0, 255), np.uint8)


def _coordinates(pixels: Pixels, random: Generator) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return each pixel's place along a random direction and across it, from -1 to 1."""
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in pixels.shape[:2])
    angle = random.uniform(0, 2 * np.pi)
    cosine, sine = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    return cosine * across + sine * down[:, None], cosine * down[:, None] - sine * across


def _veil(pixels: Pixels, share: NDArray[np.floating], colour: NDArray[np.floating]) -> Pixels:
    """Blend a share of a colour into each pixel of the lit field."""
    share = (share * lit_part(pixels)).astype(np.float32)
    plain = np.full_like(pixels, _as_bytes(colour))
    return np.asarray(cv2.blendLinear(pixels, plain, 1 - share, share))


def _resize(pixels: Pixels, side: float, interpolation: int) -> Pixels:
    scale = side / max(pixels.shape)
    return np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=interpolation))


def _defocus(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    sigma = _between(0.6, 5, strength)
    if random.random() < 0.5:
        return degrade.defocus(pixels, sigma)
    # A lens spreads a point over a disc, whose radius is twice its standard deviation.
    reach = np.arange(-int(2 * sigma) - 1, int(2 * sigma) + 2)
    disc = (2 * sigma + 0.5 - np.hypot(reach, reach[:, None])).clip(0, 1)
    return np.asarray(cv2.filter2D(pixels, -1, disc / disc.sum()))


def _shake(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    return degrade.shake(pixels, _between(3, 22, strength), random.uniform(0, 180))


def _ghost(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    angle, apart = random.uniform(0, 2 * np.pi), _between(2, 16, strength)
    moved = np.roll(pixels, (round(apart * np.sin(angle)), round(apart * np.cos(angle))), (0, 1))
    return np.asarray(cv2.addWeighted(pixels, 0.55, moved, 0.45, 0))


def _haze(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    share = np.full(pixels.shape[:2], 0.1 + 0.7 * strength, np.float32)
    grey = random.random()
    colour = (1 - grey) * np.array(degrade.HAZE_COLOUR) + grey * 175
    return _veil(pixels, share, colour * random.uniform(0.7, 1.25))


def _glare(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    along, across = _coordinates(pixels, random)
    distance = np.hypot(along - random.uniform(0, 0.9), across * random.uniform(0.5, 1))
    share = random.uniform(0.8, 1.5) * np.exp(-0.5 * (distance / _between(0.1, 0.55, strength)) ** 2)
    return _veil(pixels, share.clip(0, 1), random.uniform((235, 215, 180), 255))


def _shadow(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    """Cover one side, as an eyelid does, or the rim or the middle, as a small pupil does."""
    along, across = _coordinates(pixels, random)
    shape, softness = random.random(), random.uniform(0.05, 0.4)
    if shape < 0.6:
        depth = along + random.uniform(-0.1, 0.4) * across**2 - (0.8 - 0.9 * strength)
    elif shape < 0.85:
        depth = np.hypot(along - random.uniform(0, 0.25), across) - (0.95 - 0.55 * strength)
    else:
        depth = 0.15 + 0.45 * strength - np.hypot(along - random.uniform(0, 0.4), across)
    share = random.uniform(0.7, 1) * (0.5 + 0.5 * np.tanh(2 * depth / softness))
    return _veil(pixels, share, random.random() ** 2 * np.array([70.0, 35.0, 25.0]))


def _expose(pixels: Pixels, stops: float) -> Pixels:
    return np.asarray(cv2.LUT(pixels, _as_bytes(255 * LEVELS * 2 ** (stops / GAMMA))))


def _underexposure(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    return _expose(pixels, -_between(1, 8, strength))


def _overexposure(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    return _expose(pixels, _between(0.8, 5, strength))


def _grain(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    channels = 3 if random.random() < 0.7 else 1
    noise = random.standard_normal((*pixels.shape[:2], channels), np.float32)
    if random.random() < 0.3:  # Demosaicing spreads a sensor's noise over neighbouring pixels.
        noise = 2 * np.asarray(cv2.GaussianBlur(noise, (0, 0), 0.7), np.float32).reshape(noise.shape)
    if random.random() < 0.6:
        noise *= lit_part(pixels)[..., None]
    return _as_bytes(pixels + np.float32(_between(1.5, 25, strength)) * noise)


def _stripes(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    along, _ = _coordinates(pixels, random)
    waves = 1 + _between(0.02, 0.25, strength) * np.sin(along * random.uniform(100, 400))
    return _as_bytes(pixels * waves[..., None])


def _colour_cast(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    """Change the white balance, the gamma and the saturation."""
    gains = np.exp(0.45 * strength * random.uniform(-1, 1, 3))
    curve = 255 * gains * LEVELS[:, None] ** np.exp(0.6 * strength * random.uniform(-1, 1))
    cast = cv2.LUT(pixels, _as_bytes(curve)[None])
    grey = cv2.cvtColor(cv2.cvtColor(cast, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = 1 + strength * random.uniform(-0.7, 0.4)
    return np.asarray(cv2.addWeighted(cast, saturation, grey, 1 - saturation, 0))


def _enhancement(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    """Raise local contrast by CLAHE, by unsharp masking, or by subtracting the local mean colour."""
    method, clahe = random.random(), cv2.createCLAHE(_between(1, 6, strength))
    if method < 0.3:
        lightness, *colour = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB))
        enhanced = cv2.cvtColor(cv2.merge([clahe.apply(lightness), *colour]), cv2.COLOR_LAB2RGB)
    elif method < 0.55:
        enhanced = cv2.merge([clahe.apply(channel) for channel in cv2.split(pixels)])
    elif method < 0.75:
        amount = _between(0.5, 4, strength)
        enhanced = cv2.addWeighted(
            pixels, 1 + amount, degrade.defocus(pixels, random.uniform(1, 4)), -amount, 0
        )
    else:
        gain = 2 + 3 * strength
        enhanced = cv2.addWeighted(pixels, gain, cv2.stackBlur(pixels, (61, 61)), -gain, 128)
    return np.asarray(enhanced * lit_part(pixels)[..., None], np.uint8)


def _median_filter(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    return np.asarray(cv2.medianBlur(pixels, 3 + 2 * int(2.99 * strength)))


def _noise_reduction(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    return np.asarray(cv2.bilateralFilter(pixels, 7, _between(6, 60, strength), 3))


def _banding(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    step = _between(4, 28, strength)
    return np.asarray(cv2.LUT(pixels, _as_bytes((255 * LEVELS / step).round() * step)))


def _enlargement(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    small = _resize(pixels, _between(340, 80, strength), cv2.INTER_AREA)
    interpolation = int(random.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    return _resize(small, max(pixels.shape), interpolation)


def _jpeg(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    """Compress at the picture's own size, or at that of a file from a messaging app."""
    if random.random() < 0.6:
        pixels = _resize(pixels, random.uniform(520, 1000), cv2.INTER_CUBIC)
    return recompress("JPEG", pixels, round(_between(95, 8, strength)))


def _webp(pixels: Pixels, strength: float, random: Generator) -> Pixels:
    return recompress("WEBP", pixels, round(_between(80, 10, strength)))


@dataclass(frozen=True)
class Damage:
    apply: Callable[[Pixels, float, Generator], Pixels]
    cause: str | None = None
    """This is the name in `terms.CAUSES` by which a technician knows it, if there is one."""
    weight: float = 1
    """This is how often it is drawn for fitting. A kind of weight 0 is kept for judging the fit."""


DAMAGE = {
    "defocus": Damage(_defocus, "out_of_focus", 2.5),
    "camera shake": Damage(_shake, "out_of_focus"),
    "double image": Damage(_ghost, weight=0),
    "haze": Damage(_haze, "hazy"),
    "glare": Damage(_glare, "too_bright", 0.7),
    "shadow": Damage(_shadow, "partly_covered", 1.3),
    "underexposure": Damage(_underexposure, "too_dark", 1.7),
    "overexposure": Damage(_overexposure, "too_bright"),
    "grain": Damage(_grain, "grainy", 1.5),
    "stripes": Damage(_stripes, weight=0),
    "colour cast": Damage(_colour_cast, weight=0.7),
    "median filter": Damage(_median_filter, "out_of_focus", 0.6),
    "noise reduction": Damage(_noise_reduction, weight=0),
    "contrast enhancement": Damage(_enhancement, "enhanced", 0.9),
    "banding": Damage(_banding, weight=0),
    "enlargement": Damage(_enlargement, "low_resolution", 1.5),
    "JPEG": Damage(_jpeg, "compressed", 2.5),
    "WebP": Damage(_webp, weight=0),
}
"""The kinds are in the order in which they happen: in the eye, in the camera, and then to the file."""


def generator_for(pixels: Pixels, *copy: int) -> Generator:
    """Return a generator that gives a picture the same numbered copy in any table and any order."""
    return np.random.default_rng([zlib.crc32(pixels.tobytes()), *copy])


def damage(pixels: Pixels, strengths: Strengths, random: Generator) -> Pixels:
    """Return the pixels of the damaged file, which has yet to be framed."""
    for name, kind in DAMAGE.items():
        if name in strengths:
            pixels = kind.apply(pixels, strengths[name], random)
    return pixels


def random_mixture(random: Generator) -> dict[str, float]:
    """Draw one to three kinds of damage to fit on, often with the grain and the JPEG that any file has."""
    weights = np.array([kind.weight for kind in DAMAGE.values()])
    count = random.choice([1, 2, 3], p=[0.6, 0.3, 0.1])
    names = random.choice(list(DAMAGE), count, replace=False, p=weights / weights.sum())
    usual = {"grain": random.uniform(0, 0.4), "JPEG": random.uniform(0, 0.12)}
    mixture = {name: strength for name, strength in usual.items() if random.random() < 0.25}
    return mixture | {str(name): random.random() ** (1 + 0.3 * (count - 1)) for name in names}


def dim_file(random: Generator) -> dict[str, float]:
    """Draw an under-exposure that is then saved. Darkness alone loses little, but compression then does."""
    return {"underexposure": random.uniform(0.15, 0.7), "JPEG": random.uniform(0, 0.1)}


def another_view(pixels: Pixels, random: Generator) -> Pixels:
    """Turn, mirror or shift a picture, which hides nothing."""
    match random.integers(6):
        case 0 | 1:
            moved = np.rot90(pixels, 2)
        case 2:
            moved = np.flip(pixels, int(random.integers(2)))
        case 3:
            height, width = pixels.shape[:2]
            turn = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(-20, 20), 1)
            moved = np.asarray(cv2.warpAffine(pixels, turn, (width, height), flags=cv2.INTER_LANCZOS4))
        case _:
            down, across = random.integers(1, 7, 2) * random.choice([-1, 1], 2)
            moved = np.pad(pixels, ((6, 6), (6, 6), (0, 0)))[6 + down :, 6 + across :]
            moved = moved[: pixels.shape[0], : pixels.shape[1]]
    return np.ascontiguousarray(moved)
