"""Read a folder of photographs with lesion masks, and score maps of probability against them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score

from posterior_pole.errors import LabelError
from posterior_pole.imaging.io.folders import find_photographs
from posterior_pole.inference.lesions.regions import Region

MASK = "_mask"


def masked_photographs(folder: Path) -> list[tuple[Path, Path]]:
    """Pair each photograph with its mask, in a folder where `a.jpg` has its lesions in `a_mask.png`."""
    files = {file.with_suffix(""): file for file in find_photographs([folder])}
    pairs = [(file, mask) for stem, file in files.items() if (mask := files.get(Path(f"{stem}{MASK}")))]
    if not pairs:
        raise LabelError(
            f"{folder}: no picture there has a mask; beside `a.jpg`, save its lesions as `a{MASK}.png`"
        )
    return pairs


def is_marked(region: Region, mask: NDArray[np.uint8]) -> bool:
    """Return whether a tenth of a region lies on lesions of its colour. A mask numbers kinds from 1."""
    return bool(np.isin(mask[region.rows, region.columns], np.add(region.colour, 1)).mean() >= 0.1)


def pixel_average_precision(
    pictures: Iterable[tuple[NDArray[np.bool_], NDArray[np.floating]]],
) -> float | None:
    """Pool the pixels of all pictures, as the IDRiD challenge does. Each is a mask and its probabilities.

    Probabilities are counted by their value in half precision, so memory does not grow with the pictures.
    """
    levels = int(np.float16(1).view(np.uint16)) + 1  # The bits of a positive float sort as its value does.
    counts = np.zeros((2, levels), np.int64)
    for truth, probabilities in pictures:
        level = probabilities.astype(np.float16).view(np.uint16)
        counts += [np.bincount(level[where], minlength=levels) for where in (~truth, truth)]
    if not counts[1].any():
        return None
    is_lesion, score = counts.nonzero()
    return float(average_precision_score(is_lesion, score, sample_weight=counts[is_lesion, score]))
