"""Fine-tune a backbone on every task at once. docs/training.md gives the three stages."""

import argparse
import copy
import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from augmentation import augment, spoil
from losses import distillation_loss, label_loss
from networks import PEAK_RATES, Net
from safetensors.torch import load_file, save_file
from torch import Generator, Tensor, nn

from posterior_pole.cli.terminal import track
from posterior_pole.evaluation.metrics import grade_scores
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.network_predictor import as_batch, mixed_precision
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.labels.splits import with_splits
from posterior_pole.labels.tables import labelled, read_labels
from posterior_pole.models.card import TASKS
from posterior_pole.training.papers.loop import Schedule, run_loop
from posterior_pole.training.papers.steps import SeededStep

SOURCE_WEIGHTS = {"idrid": 2.0, "odir": 0.8, "nonfundus": 0.8}
UNGRADABLE = list(TASKS).index("ungradable")
DISEASE_COLUMNS = [index for index, task in enumerate(TASKS) if task not in ("ungradable", "not_fundus")]


def read_pictures(table: pd.DataFrame, side: int) -> Tensor:
    pixels = torch.empty(len(table), side, side, 3, dtype=torch.uint8)
    for row, file in enumerate(track(table["file"], total=len(table), description="Framing")):
        pixels[row] = torch.tensor(frame(file, Framing(side)).pixels)
    return pixels


def sampling_weights(table: pd.DataFrame) -> Tensor:
    """Balance the grades by the square root of their counts, and favour sharp photographs and cataracts."""
    grade = table["dr_grade"].fillna(0)
    weight = grade.map(grade.value_counts() ** -0.5) * table["source"].map(SOURCE_WEIGHTS).fillna(1.0)
    return torch.tensor(weight.to_numpy(float) * np.where(table["cataract"] == 1, 3, 1))


def restored(kind: str, file: str | Path, side: int) -> Net:
    net = Net(kind, side, pretrained=False)
    net.load_state_dict(load_file(file))
    return net


def main(arguments: argparse.Namespace) -> None:
    torch.manual_seed(arguments.seed)
    device, side, kind = choose_device("auto"), arguments.side, arguments.kind
    table = with_splits(labelled(read_labels(arguments.labels)), arguments.seed)
    train, val = (table[table["split"] == split] for split in ("train", "val"))
    pixels, val_pixels = (read_pictures(part, side).to(device) for part in (train, val))
    labels = torch.tensor(train[list(TASKS)].to_numpy(np.float32), device=device)
    weights = sampling_weights(train).to(device)

    net = (
        restored(kind, arguments.start, side)
        if arguments.start
        else Net(kind, side, True, arguments.imagenet)
    )
    teachers = [restored(*name.split(":", 1), side).to(device).eval() for name in arguments.teachers]
    projection = nn.Linear(net.width, max(1, sum(teacher.width for teacher in teachers)))
    average = copy.deepcopy(net).requires_grad_(False)
    everything = nn.ModuleList([net, average, projection]).to(device, memory_format=torch.channels_last)
    groups = net.parameter_groups(PEAK_RATES[kind] * (1.5 if teachers else 1))
    optimiser = torch.optim.AdamW(
        [*groups, {"params": list(projection.parameters()), "peak": 1e-3, "weight_decay": 0}]
    )

    @optimiser.register_step_pre_hook
    def _clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(net.parameters(), 3.0)

    def loss_at(step: int, generator: Generator) -> Tensor:
        torch.manual_seed(generator.initial_seed())
        with torch.no_grad():
            for slow, live in zip(average.state_dict().values(), net.state_dict().values(), strict=True):
                if slow.is_floating_point():
                    slow.lerp_(live, max(0.002, 9 / (step + 8)))
        done = step / arguments.steps
        for group in optimiser.param_groups:
            group["lr"] = (
                group["peak"] * min(1, 0.02 + done / 0.06) * (0.01 + 0.495 * (1 + math.cos(math.pi * done)))
            )
        rows = torch.multinomial(weights, arguments.batch, replacement=True)
        pictures, known = augment(as_batch(pixels[rows])), labels[rows]
        spoilt = max(1, arguments.batch // 16)
        pictures[:spoilt] = spoil(pictures[:spoilt])
        known[:spoilt, DISEASE_COLUMNS], known[:spoilt, UNGRADABLE] = math.nan, 1
        with mixed_precision(device):
            outputs = net(pictures)
            with torch.no_grad():
                taught = [teacher(pictures) for teacher in teachers]
        loss = label_loss(outputs, known)
        return 0.3 * loss + distillation_loss(outputs, taught, projection(outputs[2])) if teachers else loss

    @torch.no_grad()
    def report(step: int, _: object) -> dict[str, float]:
        with mixed_precision(device):
            logits = torch.cat([average(as_batch(part))[0] for part in val_pixels.split(arguments.batch)])
        scores = grade_scores(val["dr_grade"], logits.double().softmax(1).cpu().numpy())
        point = {"step": step} | {
            name: round(value, 3) for name, value in scores.items() if value is not None
        }
        print(point, flush=True)
        return point

    checkpoint = arguments.output.with_suffix(".checkpoint")
    schedule = Schedule(
        arguments.steps, math.ceil(arguments.steps / 5), arguments.seed, checkpoint, str(arguments)
    )

    def take_step(step: int, seed: int) -> Tensor:
        return SeededStep(device, partial(loss_at, step), optimiser)(seed)

    run_loop(everything, optimiser, take_step, report, schedule, track)
    state = {
        name: tensor.half() if tensor.is_floating_point() else tensor
        for name, tensor in average.state_dict().items()
    }
    save_file({name: tensor.cpu().contiguous() for name, tensor in state.items()}, arguments.output)
    checkpoint.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("kind", choices=PEAK_RATES)
    parser.add_argument("output", type=Path, help="a safetensors file")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--batch", type=int, default=48)
    parser.add_argument("--side", type=int, default=448)
    parser.add_argument("--start", type=Path, help="an earlier stage's output")
    parser.add_argument("--imagenet", type=Path, help="DenseNet's ImageNet weights, in place of a download")
    parser.add_argument("--teachers", nargs="*", default=[], metavar="KIND:FILE")
    parser.add_argument("--seed", type=int, default=0)
    main(parser.parse_args())
