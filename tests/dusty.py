"""Drawn eyes, each with vessels of its own, as a camera with dust on its sensor would take them."""

import io
from functools import cache

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from posterior_pole import Photograph, Upload

WIDTH, HEIGHT, CENTRE, RADIUS = 600, 400, (290, 200), 230
DUST = ((200, 120), (350, 260), (420, 150))
OTHER_DUST = ((150, 250), (300, 90))
ROWS, COLUMNS = np.indices((HEIGHT, WIDTH), np.float32)
FIELD = np.hypot(COLUMNS - CENTRE[0], ROWS - CENTRE[1]) <= RADIUS


def _shadow(place, deviation, depth):
    return 1 - depth * np.exp(-((COLUMNS - place[0]) ** 2 + (ROWS - place[1]) ** 2) / (2 * deviation**2))


@cache
def _retina(seed):
    """Return an eye's shading. Its fovea is at exactly the same place as every other eye's."""
    random, vessels = np.random.default_rng(seed), np.zeros((HEIGHT, WIDTH), np.uint8)
    for _ in range(22):
        heading = random.uniform(0, 2 * np.pi) + np.cumsum(random.normal(0, 0.15, 40))
        path = random.uniform(0, (WIDTH, HEIGHT)) + 7 * np.cumsum(np.c_[np.cos(heading), np.sin(heading)], 0)
        cv2.polylines(vessels, [path.astype(np.int32)], False, 1, int(random.integers(1, 4)))
    texture = cv2.GaussianBlur(random.normal(0, 0.15, vessels.shape).astype(np.float32), (0, 0), 3)
    shading = 1 + texture - 0.2 * cv2.GaussianBlur(vessels.astype(np.float32), (0, 0), 1)
    return shading * _shadow(CENTRE, 9, 0.35)


def eye(seed, dust=DUST, lesion=None, lesion_size=2, move=None):
    """Return one photograph's pixels. `move` is an affine map of the eye, which the dust does not follow."""
    shading = _retina(seed) * _shadow(lesion, lesion_size, 0.5) if lesion else _retina(seed)
    if move is not None:
        shading = cv2.warpAffine(shading, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
    for place in dust:
        shading = shading * _shadow(place, 1.6, 0.25)
    return ((shading * FIELD)[..., None] * np.float32([190, 90, 40])).round().astype(np.uint8)


def eyes(count, first=0, **options):
    return [Photograph(eye(seed, **options), f"{seed}_left.png") for seed in range(first, first + count)]


def as_file(photograph, format="JPEG", orientation=1, make="", model="", serial=""):
    """Return a file that stores the pixels as they are, with these EXIF tags."""
    exif, stream = Image.Exif(), io.BytesIO()
    exif.update({Tag.Orientation: orientation, Tag.Make: make, Tag.Model: model})
    if serial:
        exif.get_ifd(IFD.Exif)[Tag.BodySerialNumber] = serial
    quality = {"quality": 95} if format == "JPEG" else {}
    Image.fromarray(photograph.pixels).save(stream, format, exif=exif, **quality)
    return Upload(photograph.name.replace(".png", f".{format.lower()}"), stream.getvalue())
