"""Measure the tables in docs/anatomy.md.

python benchmarks/anatomy.py DATA [FOLDER]
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from report import print_table, share

from posterior_pole import Photograph, read
from posterior_pole.anatomy.landmarks import Anatomy, FieldCentre
from posterior_pole.anatomy.locator import FOLDER, locate
from posterior_pole.imaging.damage import damage
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.imaging.identity import Eye

DISC_IN_MASK = 5
DISC_RADIUS = 0.077
"""This is the median in IDRiD's disc masks, as a share of a framed picture's side."""
STRENGTH = 0.7


def anatomy_of(source: Path | Photograph, folder: Path) -> Anatomy:
    return locate(frame(source, Framing(quality=None)), folder)


def is_near(landmark, x: float, y: float, radius: float = DISC_RADIUS) -> bool:
    return landmark is not None and np.hypot(landmark.x - x, landmark.y - y) < radius


def landmarks(data: Path, marks: pd.DataFrame, folder: Path) -> None:
    random, rows = np.random.default_rng(0), []
    for kind in ("none", "defocus", "haze", "underexposure", "grain"):
        found = []
        for at in marks.itertuples():
            pixels = read(data / at.file).pixels
            pixels = pixels if kind == "none" else damage(pixels, {kind: STRENGTH}, random)
            found.append((anatomy_of(Photograph(pixels), folder), at))
        rows.append(
            {
                "damage": kind,
                "disc": share([is_near(seen.disc, at.disc_x, at.disc_y) for seen, at in found]),
                "fovea": share([is_near(seen.fovea, at.fovea_x, at.fovea_y) for seen, at in found]),
                "macula in view": share([seen.shows_macula for seen, _ in found]),
            }
        )
    print_table("Within one disc radius, on IDRiD's validation pictures", rows)


def discs(data: Path, folder: Path) -> None:
    diameters, ratios, near = [], [], []
    for path in sorted((data / "outlines").glob("IDRiD_*_mask.png")):
        mask = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) == DISC_IN_MASK
        seen = anatomy_of(path.with_name(path.name.replace("_mask.png", ".jpg")), folder)
        diameters.append(2 * np.sqrt(mask.mean() / np.pi))
        ratios.append(seen.disc_diameter / diameters[-1])
        y, x = (np.argwhere(mask).mean(axis=0) + 0.5) / len(mask)
        near.append(is_near(seen.disc, x, y, diameters[-1] / 2))
    row = {
        "median radius": np.median(diameters) / 2,
        "centre inside the disc": share(near),
        "median of estimated over true diameter": np.median(ratios),
        "diameter within 15%": share(np.abs(np.array(ratios) - 1) < 0.15),
    }
    print_table("Against IDRiD's disc masks", [row])


def cut_fields(data: Path, marks: pd.DataFrame, folder: Path) -> None:
    """Cut round fields, of 60% of the width, at random places, and compare with where the fovea then lies."""
    random, radius, cases = np.random.default_rng(0), 0.3, []
    for at in marks.itertuples():
        pixels = read(data / at.file).pixels
        y, x = (np.indices(pixels.shape[:2]) + 0.5) / len(pixels)
        for middle in random.uniform((0.27, 0.36), (0.73, 0.64), (8, 2)):
            inside = np.hypot(x - middle[0], y - middle[1]) < radius
            seen = anatomy_of(Photograph(pixels * inside[..., None]), folder)
            depth = (radius - np.hypot(at.fovea_x - middle[0], at.fovea_y - middle[1])) / (2 * DISC_RADIUS)
            cases.append((depth, seen.shows_macula, is_near(seen.fovea, at.fovea_x, at.fovea_y)))
    table = pd.DataFrame(cases, columns=["depth", "shown", "found"])
    names = ["outside the field", "under one disc diameter inside", "further inside"]
    rows = [
        {"the fovea lies": name, "macula in view": share(part.shown), "fovea found": share(part.found)}
        for name, part in table.groupby(pd.cut(table.depth, [-np.inf, 0, 1, np.inf], labels=names))
    ]
    print_table("Fields cut from IDRiD's validation pictures", rows)


def eyes(data: Path, folder: Path) -> None:
    labels = pd.read_csv(data / "labels.csv").query("split in ('test', 'external')").dropna(subset="eye")
    labels["seen"] = [anatomy_of(data / file, folder) for file in labels["file"]]
    upright = labels.query("source != 'eyepacs'")  # Many of its pictures are inverted.
    groups = [
        *labels.groupby("source"),
        ("grade 3 or 4", upright.query("dr_grade >= 3")),
        ("cataract", upright.query("cataract == 1")),
        ("ungradable", upright.query("ungradable == 1")),
    ]
    rows = []
    for source, part in groups:
        found = [(row.seen, Eye(row.eye)) for row in part.itertuples() if row.seen]
        rows.append(
            {
                "pictures": source,
                "eye as stated": share([seen.eye is eye for seen, eye in found]),
                "where the disc is found": share([seen.eye is eye for seen, eye in found if seen.disc]),
                "flagged": share([seen.contradicts(eye) for seen, eye in found]),
                "fovea given": share([seen.fovea is not None for seen, _ in found]),
                "disc-centred": share([seen.field is FieldCentre.DISC for seen, _ in found]),
                "macula not in view": share([not seen.shows_macula for seen, _ in found]),
            }
        )
    print_table("The test and external sets", rows)


def cost(data: Path, marks: pd.DataFrame, folder: Path) -> None:
    frames, seconds = [frame(data / file, Framing()) for file in marks["file"]], []
    for framed in frames:
        start = time.thread_time()
        locate(framed, folder)
        seconds.append(time.thread_time() - start)
    print_table("Cost on one core", [{"median ms a photograph": 1000 * np.median(seconds)}])


def main(data: Path, folder: Path = FOLDER) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    marks = pd.read_csv(data / "landmarks.csv").query("split == 'val'")
    landmarks(data, marks, folder)
    discs(data, folder)
    cut_fields(data, marks, folder)
    eyes(data, folder)
    cost(data, marks, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
