"""The figures in docs/speed.md: each is a ratio against a baseline timed in the same run.

python benchmarks/speed.py FOLDER

FOLDER holds camera-size JPEG files.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import torch
from PIL import Image
from report import print_table
from torchvision.models import densenet121
from torchvision.transforms import v2

from posterior_pole import Grader, find_photographs, read

FILES = 200


def seconds(work, repeats: int) -> float:
    """The median, after one run to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def row(work: str, baseline: str, ours: float, theirs: float) -> dict[str, str]:
    times = {"ours": f"{ours * 1000:,.0f} ms", "baseline": baseline, "its time": f"{theirs * 1000:,.0f} ms"}
    return {"work": work, **times, "speed-up": f"{theirs / ours:.1f}x"}


def grade_command(*paths: Path) -> None:
    command = [Path(sys.executable).with_name("posterior-pole"), "grade", *paths]
    subprocess.run(command, check=True, capture_output=True)


@torch.no_grad()
def main(folder: Path) -> None:
    files, grader, network = find_photographs([folder]), Grader(), densenet121().eval()
    print(grader.runtime.description, f"{torch.get_num_threads()} threads")
    small = torch.rand(1, 3, 224, 224)
    loop = seconds(lambda: [network(small) for _ in range(50)], 5)
    rows = []
    for work, side in (("A camera file decoded in full", None), ("The same, decoded as `grade` does", 896)):
        photographs = cycle([read(file, at_least=side) for file in files[:10]])
        ours = seconds(lambda photographs=photographs: grader.grade(next(photographs)), 40)
        rows.append(row(f"{work}, to 300 draws", "50 passes at 224 px", ours, loop))

    prepare = v2.Compose([v2.Resize((448, 448)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    names = cycle(files)
    plain = seconds(lambda: network(prepare(Image.open(next(names)).convert("RGB"))[None]), 20)
    with tempfile.TemporaryDirectory() as many:
        for number, file in enumerate(islice(cycle(files), FILES)):
            shutil.copyfile(file, Path(many, f"{number}.jpg"))
        ours = seconds(lambda: grade_command(Path(many)), 1) / FILES
    rows.append(row(f"`grade` on {FILES} files with start-up, per file", "Pillow and one pass", ours, plain))

    imports = seconds(
        lambda: subprocess.run([sys.executable, "-c", "import torch, torchvision"], check=True), 3
    )
    ours = seconds(lambda: grade_command(files[0]), 3)
    rows.append(row("`grade` on one file, whole process", "`import torch, torchvision`", ours, imports))
    print_table("Speed", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
