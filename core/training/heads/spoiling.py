"""Make ungradable pictures out of good ones.

The backbone knows gross damage. It passes a picture that is blurred, shaken, darkened or
compressed just enough to lose its small lesions, and then calls the eye healthy.
"""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd

from posterior_pole.imaging import degrade
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.io.reader import Photograph
from posterior_pole.labels.vocabulary import LABELS

SHARE = 0.03
"""More than this starts to cost sensitivity to real ungradable pictures on `val`."""


def rows_to_spoil(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A share of each split's gradable rows, relabelled: ungradable, and all else unknown."""
    good = table[table["ungradable"] == 0].groupby("split").sample(frac=SHARE, random_state=seed)
    return good.assign(**dict.fromkeys(LABELS, np.nan) | {"ungradable": 1.0})


def spoil(file: Path, framing: Framing, random: np.random.Generator) -> Photograph:
    pixels = frame(file, dataclasses.replace(framing, quality=None)).pixels
    match random.integers(4):
        case 0:
            pixels = degrade.defocus(pixels, sigma=random.uniform(1.8, 3))
        case 1:
            pixels = degrade.shake(pixels, length=random.uniform(8, 16), degrees=random.uniform(0, 180))
        case 2:
            pixels = degrade.darken(pixels, light=random.uniform(0.06, 0.16))
        case _:
            pixels = degrade.overcompress(pixels, quality=int(random.integers(5, 26)))
    return Photograph(pixels, str(file))
