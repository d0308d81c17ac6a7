"""The first tables of docs/speed.md: each figure is a ratio against a baseline timed in the same run.

python benchmarks/speed.py DATA [PART ...]

DATA holds labels.csv and its pictures, with camera-size JPEG files in camera/. By default the parts are
posterior, folder, maps, start and cuda, which take four minutes on two cores. The others are older, memory
and answers.
"""

import os
import sys
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import baselines
import numpy as np
import torch
from report import print_table, share
from timing import COMMAND, as_text, once, peak_gigabytes, repeated, run, seconds

from posterior_pole import Grader, read
from posterior_pole.evaluation.metrics import auc, grade_scores
from posterior_pole.imaging.framing import frame
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.trunk import Trunk


def camera(data: Path) -> list[Path]:
    return sorted(data.glob("camera/*.jpg"))


def row(work: str, ours: float, baseline: str, theirs: float) -> dict[str, str]:
    times = {"ours": as_text(ours), "baseline": baseline, "its time": as_text(theirs)}
    return {"work": work, **times, "speed-up": f"{theirs / ours:.1f}x"}


def precisions(**options) -> list[Grader]:
    """In the default precision and in fp32, where they differ."""
    graders = [Grader(half=half, **options) for half in (True, False)]
    return list({grader.runtime.description: grader for grader in graders}.values())


def posterior(data: Path, _: Path):
    theirs = {name: seconds(work, 3) for name, work in baselines.mc_dropout_passes().items()}
    print("50 passes:", ", ".join(f"{name} {as_text(time)}" for name, time in theirs.items()))
    for grader in precisions(device="cpu"):
        for size, files in (("12 MP", camera(data)), ("framed", sorted(data.glob("idrid/*"))[:20])):
            photographs = cycle(list(map(read, files)))
            ours = seconds(lambda grader=grader, each=photographs: grader.grade(next(each)), 20)
            yield row(
                f"{size} to 300 draws, {grader.runtime.description}", ours, "50 passes", min(theirs.values())
            )


def folder(data: Path, scratch: Path):
    """The plain script does the same work for every file, so its time is extended from 1 and 61 files."""
    with tempfile.TemporaryDirectory(dir=scratch) as links:
        one, some, many = (repeated(camera(data), count, Path(links, str(count))) for count in (1, 61, 500))
        plain = partial(run, sys.executable, baselines.__file__)
        first, later = seconds(partial(plain, one), 1), once(partial(plain, some))
        ours = once(
            partial(run, COMMAND, "grade", many, "--device", "cpu", "--output", Path(links, "all.csv"))
        )
    yield row("`grade` on 500 files", ours, "Pillow and one pass", first + (later - first) * 499 / 60)


def older(data: Path, scratch: Path):
    """Hold oneDNN, which convolves for both OpenVINO and PyTorch, to what older processors have."""
    for cap in ("AVX512_CORE_VNNI", "AVX2_VNNI", "AVX2"):
        with patch.dict(os.environ, ONEDNN_MAX_CPU_ISA=cap):
            yield from [{"at most": cap} | timed for timed in folder(data, scratch)]


def maps(data: Path, _: Path):
    grader = Grader()
    result = grader.grade(camera(data)[0])
    ours = seconds(
        lambda: [grader.explain(result, f"grade_{n}", "gradcam").resized(448, 448) for n in range(5)], 20
    )
    yield row("Grad-CAM for five grades", ours, "grad-cam", seconds(baselines.whole_network_maps(), 3))


def start(data: Path, _: Path):
    theirs = seconds(lambda: run(sys.executable, "-c", "import torch, torchvision"), 3)
    for work, words in (("`grade` on one file", ("grade", camera(data)[0])), ("`--help`", ("--help",))):
        yield row(work, seconds(lambda words=words: run(COMMAND, *words), 3), "importing torchvision", theirs)


def cuda(data: Path, _: Path):
    if not torch.cuda.is_available():
        print("CUDA is unmeasured: there is no device.")
        return
    default = Grader(device="cuda")
    pictures = [frame(file, default.model.card.framing).pixels for file in sorted(data.glob("idrid/*"))[:64]]
    batches, trunk = [pictures] * 50, Trunk.frozen(default.model.trunk.tensors()).cuda()
    theirs = seconds(lambda: [trunk(torch.from_numpy(np.stack(one)).cuda()).cpu() for one in batches], 3)
    for runtime in (default.runtime, Grader(device="cuda", compiled=True).runtime):
        ours = seconds(lambda one=runtime: all(prefetch(one, batches, one.streams, 2 * one.streams)), 3)
        yield row(f"3,200 framed pictures, {runtime.description}", ours, "eager fp32", theirs)


def memory(data: Path, scratch: Path):
    folders = (repeated(camera(data), count, scratch / str(count)) for count in (100, 10_000))
    few, many = (peak_gigabytes(COMMAND, "grade", one, "--output", scratch / "grades.csv") for one in folders)
    yield {"peak at 100 files": f"{few:.2f} GB", "at 10,000": f"{many:.2f} GB", "ratio": f"{many / few:.2f}x"}


def answers(data: Path, _: Path):
    """The default precision against fp32, with each camera's dust left out."""
    labels = read_labels(data / "labels.csv")
    sets = {"test": labels[labels["split"] == "test"], "sensor": read_labels(data / "sensor" / "labels.csv")}
    graders = precisions()[::-1]
    for name, table in sets.items():
        grades, graded, plain = table["dr_grade"].to_numpy(), table["dr_grade"].notna().to_numpy(), None
        for grader in graders:
            found = [(one.decision, one.retinopathy.mean) for one in grader.grade_all(list(table["file"]))]
            decisions, means = map(np.array, zip(*found, strict=True))
            referable = means[:, 2:].sum(1)
            plain = plain or (decisions, referable)
            moved = np.abs(referable - plain[1])
            yield {
                "set": name,
                "trunk": grader.runtime.description,
                "same decision": share(decisions == plain[0]),
                "kappa": f"{grade_scores(grades[graded], means[graded])['kappa']:.4f}",
                "AUC": f"{auc(grades[graded] >= 2, referable[graded]):.4f}",
                "referable, `routine`": share(decisions[grades >= 2] == "routine"),
                "healthy, `routine`": share(decisions[grades == 0] == "routine"),
                "P(referable) moves, mean and most": f"{moved.mean():.4f}, {moved.max():.3f}",
            }


PARTS = {part.__name__: part for part in (posterior, folder, older, maps, start, cuda, memory, answers)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["POSTERIOR_POLE_HOME"] = home
        run(COMMAND, "grade", camera(Path(sys.argv[1]))[0])  # This warms the disk's cache.
        print(cores(), "cores")
        for name in sys.argv[2:] or ("posterior", "folder", "maps", "start", "cuda"):
            if rows := list(PARTS[name](Path(sys.argv[1]), Path(home))):
                print_table(name, rows)
