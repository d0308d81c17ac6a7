"""Measure real lesions' sizes, shapes and colours, from which core/demo/lesions.py takes its figures.

python benchmarks/lesion_looks.py DATA/outlines
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from report import print_table
from scipy import ndimage

from posterior_pole.terms import LESIONS

AROUND = 6
"""A lesion's colour is compared with that of the healthy retina within this many pixels."""


def measure(picture: np.ndarray, mask: np.ndarray, kind: int) -> Iterator[tuple[float, ...]]:
    """Yield each lesion's diameter as a share of the frame, its elongation, and its core's tint."""
    labels, _ = ndimage.label(mask == kind)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        near = tuple(slice(max(0, axis.start - AROUND), axis.stop + AROUND) for axis in box)
        inside, healthy = labels[near] == number, mask[near] == 0
        if inside.sum() < 5 or not healthy.any():
            continue
        depth = ndimage.distance_transform_edt(inside)
        core = picture[near][depth >= depth.max() / 2].mean(axis=0)
        short, long = np.sqrt(np.linalg.eigvalsh(np.cov(np.nonzero(inside))) + 1 / 12)
        tint = (core + 1) / (np.median(picture[near][healthy], axis=0) + 1)
        yield 2 * np.sqrt(inside.sum() / np.pi) / len(mask), long / short, *tint


def main(folder: Path) -> None:
    found: dict[str, list[list[tuple[float, ...]]]] = {kind: [] for kind in LESIONS}
    for file in sorted(folder.glob("IDRiD_*[0-9].jpg")):
        picture = cv2.imread(str(file))[..., ::-1]
        mask = cv2.imread(str(file.with_name(f"{file.stem}_mask.png")), cv2.IMREAD_GRAYSCALE)
        for number, kind in enumerate(LESIONS, 1):
            found[kind].append(list(measure(picture, mask, number)))
    rows = []
    for kind, eyes in found.items():
        diameter, elongation, *tint = np.concatenate([eye for eye in eyes if eye]).T
        contrast = np.log(np.abs(np.log(tint[1])).clip(0.01))
        line = np.polynomial.Polynomial.fit(np.log(diameter), contrast, 1).convert()
        rows.append(
            {
                "kind": kind,
                "lesions": len(diameter),
                "median per eye": int(np.median([len(eye) for eye in eyes])),
                "median diameter": f"{np.median(diameter):.4f}",
                "deviation of its log": float(np.log(diameter).std()),
                "median elongation": float(np.median(elongation)),
                "median tint": np.median(tint, axis=1).round(2),
                "power of the diameter in its contrast": float(line.coef[1]),
                "deviation of the log contrast": float((contrast - line(np.log(diameter))).std()),
            }
        )
    print_table("Lesions in IDRiD", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
