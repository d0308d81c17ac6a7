"""Paint simulated lesions with the sizes, shapes and colours of real ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels

Point = tuple[float, float]
"""This is `(x, y)` in shares of the picture's width and height."""


@dataclass(frozen=True)
class Kind:
    """The figures are medians over IDRiD's 54 outlined eyes, which benchmarks/lesion_looks.py prints."""

    per_eye: float
    diameter: float
    """This is a share of the frame's side. Its logarithm is normal, with the deviation `size_deviation`."""
    size_deviation: float
    elongation: float
    tint: tuple[float, float, float]
    """These multiply red, green and blue. IDRiD has hardly any blue, so that factor is chosen by eye."""
    growth: float
    """Contrast grows with this power of the diameter."""
    softness: float
    """The edge's blur, as a share of the diameter, is chosen by eye, and so is `cluster`."""
    cluster: int = 1
    """This many lie close together."""


KINDS = {
    "microaneurysm": Kind(35, 0.0051, 0.33, 1.15, (0.97, 0.90, 0.90), 0.62, softness=0.15),
    "haemorrhage": Kind(20, 0.0129, 0.59, 1.80, (0.96, 0.88, 0.90), 0.32, softness=0.12),
    "exudate": Kind(72, 0.0051, 0.59, 1.47, (1.05, 1.12, 1.04), 0.70, softness=0.09, cluster=12),
    # The median eye has none, and the mean is 2.
    "cotton_wool": Kind(1, 0.0306, 0.39, 1.61, (1.06, 1.22, 1.22), 0.70, softness=0.2),
}
BOLDNESS = 2.0
"""Contrast is this many times the median, as in the boldest tenth of real lesions, so that a room sees it."""
MOST_CONTRAST = 2.2
"""The largest lesions have at most this many times the contrast of a typical one."""
CLUSTER_SCATTER, FIELD_RADIUS, DISC_RADIUS = 0.016, 0.46, 0.085
MOTTLING = 0.2
"""A lesion's density varies within it by about this share."""


def with_lesions(
    pixels: Pixels,
    around: Point,
    amount: float = 1.0,
    seed: int = 0,
    scatter: float = 0.09,
    disc: Point | None = None,
) -> Pixels:
    """Paint lesions near a point of a picture that its retina fills. An `amount` of 1 is a typical eye's.

    A larger amount adds lesions, and leaves the earlier ones in place. They lie alike at any resolution.
    None is put on the `disc`.
    """
    painted, (height, width) = pixels.copy(), pixels.shape[:2]
    for number, kind in enumerate(KINDS.values()):
        places = _places(kind, around, scatter, np.random.default_rng([seed, number]))
        off_disc = (place for place in places if disc is None or math.dist(place, disc) > DISC_RADIUS)
        for index, (x, y) in enumerate(islice(off_disc, int(amount * kind.per_eye))):
            stamp = _stamp(kind, (seed, number, index), max(height, width))
            _multiply(painted, stamp, round(x * width), round(y * height))
    return painted


def _places(kind: Kind, around: Point, scatter: float, random: np.random.Generator) -> Iterator[Point]:
    """Yield places without end. One that falls off the retina is reflected back onto it."""
    while True:
        offset = complex(*np.subtract(around, 0.5) + random.normal(0, scatter, 2))
        if abs(offset) > FIELD_RADIUS:
            offset *= max(0, 2 * FIELD_RADIUS / abs(offset) - 1)
        for x, y in random.normal(0, CLUSTER_SCATTER * (kind.cluster > 1), (kind.cluster, 2)):
            yield 0.5 + offset.real + x, 0.5 + offset.imag + y


@lru_cache(maxsize=2048)
def _stamp(kind: Kind, seed: tuple[int, ...], side: int) -> NDArray[np.float32]:
    """Return the factors by which one lesion multiplies the square of pixels around it."""
    random = np.random.default_rng(seed)
    size = np.exp(kind.size_deviation * np.clip(random.normal(), -2.5, 2.5))
    diameter = size * kind.diameter * side
    reach = int(diameter * (kind.elongation + 2 * kind.softness)) + 2
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    turned = (columns + 1j * rows) * np.exp(1j * random.uniform(0, np.pi))
    points = turned.real / kind.elongation**0.5 + 1j * turned.imag * kind.elongation**0.5
    lobes = sum(
        random.normal(0, 0.4 / order) * np.cos(order * np.angle(points) + random.uniform(0, 2 * np.pi))
        for order in range(2, 7)
    )
    radius = diameter / 2 * np.exp((kind.elongation - 1) * lobes)
    inside = np.clip(radius - np.abs(points) + 0.5, 0, 1).astype(np.float32)
    cover = cv2.GaussianBlur(inside, (0, 0), max(0.3, kind.softness * diameter))
    contrast = BOLDNESS * min(size**kind.growth, MOST_CONTRAST) * random.uniform(0.7, 1.3)
    cover *= cv2.resize(random.normal(1, MOTTLING, (12, 12)), cover.shape, interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.exp(contrast * cover[..., None] * np.log(kind.tint)), np.float32)


def _multiply(pixels: Pixels, stamp: NDArray[np.float32], x: int, y: int) -> None:
    """Apply a stamp in place, cut off at the picture's edges."""
    reach = len(stamp) // 2
    window = pixels[max(0, y - reach) : max(0, y + reach + 1), max(0, x - reach) : max(0, x + reach + 1)]
    part = stamp[max(0, reach - y) :, max(0, reach - x) :][: window.shape[0], : window.shape[1]]
    window[:] = np.minimum(window * part + 0.5, 255)
