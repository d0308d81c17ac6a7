"""The figures in docs/files.md: whether a file's form changes its answer, and what is never cleared.

python benchmarks/files.py DATA [forms] [spoilt] [softened]

DATA holds labels.csv and its pictures, with the folder camera/.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from report import print_table, share
from timing import as_text

from posterior_pole import Decision, Grader, Photograph, Upload, read
from posterior_pole.imaging.degrade import overcompress
from posterior_pole.labels.tables import read_labels

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from exports import LAYOUTS, LOSSY, SAME_PIXELS
from spoilt import SPOILT, enlarged, in_blocks

CLEARED = 100


def forms(grader: Grader, data: Path):
    """Against each camera file's own pixels, decoded in full."""
    found: dict[str, list] = {}
    for number, file in enumerate(sorted(data.glob("camera/*.jpg"))):
        pixels = read(file).pixels
        clean = grader.grade(Photograph(pixels))
        saved = LOSSY | SAME_PIXELS if number < 2 else LOSSY  # The latter are slow to write.
        sources = {"the camera's file": file} | {
            name: Upload(name, save(pixels)) for name, save in saved.items()
        }
        for name, source in (
            sources | {name: Photograph(lay(pixels)) for name, lay in LAYOUTS.items()}
        ).items():
            start, result = perf_counter(), grader.grade(source)
            time = perf_counter() - start
            moved = result.referable.mean - clean.referable.mean
            found.setdefault(name, []).append((moved, result.decision is clean.decision, time))
    for name, rows in found.items():
        moved, same, times = np.array(rows).T
        yield {
            "form": name,
            "drift": f"{moved.mean():+.3f}",
            "largest": np.abs(moved).max(),
            "same decision": share(same),
            "time": as_text(np.median(times)),
        }


def spoilt(grader: Grader, data: Path):
    """From pictures of `val` that are cleared as they are."""
    files = read_labels(data / "labels.csv").query("split == 'val' and dr_grade == 0")["file"]
    results = grader.grade_all(files.sample(2 * CLEARED, random_state=0))
    eyes = [read(one.name).pixels for one in results if one.decision is Decision.ROUTINE][:CLEARED]
    for name, spoil in SPOILT.items():
        results = grader.grade_all(Photograph(spoil(eye)) for eye in eyes)
        yield {"picture": name, "routine": share([one.decision is Decision.ROUTINE for one in results])}


def softened(grader: Grader, data: Path):
    """What the gates let through, and what that costs on the referable eyes of `val`."""
    files = read_labels(data / "labels.csv").query("split == 'val' and dr_grade >= 2")["file"]
    for name, soften in {
        "as they are": lambda pixels: pixels,
        "enlarged from 160 px": lambda pixels: enlarged(pixels, 160),
        "enlarged from 128 px in blocks, then JPEG": lambda pixels: overcompress(in_blocks(pixels, 128), 85),
    }.items():
        results = grader.grade_all(Photograph(soften(read(file).pixels)) for file in files)
        yield {
            "referable eyes": name,
            "routine": share([one.decision is Decision.ROUTINE for one in results]),
        }


if __name__ == "__main__":
    for part in (forms, spoilt, softened):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            print_table(part.__name__, list(part(Grader(), Path(sys.argv[1]))))
