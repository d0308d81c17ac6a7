"""Run a network's training loop. Each step has its own seed, so a resumed run equals an unbroken one."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.models.bundle import writing
from posterior_pole.models.history import Point
from posterior_pole.progress import Track

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Schedule:
    steps: int
    report_every: int
    seed: int
    checkpoint: Path | None = None
    run: str = ""
    """This describes the data and settings. A checkpoint of another run is refused."""
    seconds: float = math.inf
    """Training stops at the first report after this long."""
    choose_from: float = math.inf
    """The weights kept are those with the least validation loss from this step on, or else the last."""

    def kept(self, curve: list[Point]) -> Point:
        candidates = (point for point in curve if point["step"] >= self.choose_from)
        return min(candidates, key=lambda point: point["val_loss"], default=curve[-1])


def run_loop(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    take_step: Callable[[int, int], Tensor],
    report: Callable[[int, list[Point]], Point],
    schedule: Schedule,
    track: Track,
) -> list[Point]:
    """Return the learning curve.

    `take_step` gets the step and its seed, and returns the loss. `report` gets the step and the curve so far,
    in evaluation mode.
    """
    began = time.monotonic()
    network.eval()
    curve, chosen = _resume(network, optimiser, schedule) or ([report(0, [])], {})
    steps = range(int(curve[-1]["step"]) + 1, schedule.steps + 1)
    network.train()
    for step in track(steps, total=len(steps), description="Training"):
        latest = take_step(step, int(np.random.SeedSequence([schedule.seed, step]).generate_state(1)[0]))
        if step % schedule.report_every and step < schedule.steps:
            continue
        if not latest.isfinite():
            raise ModelError(f"training broke down by step {step}; lower the learning rate")
        network.eval()
        curve.append(report(step, curve))
        network.train()
        if step >= schedule.choose_from and schedule.kept(curve) is curve[-1]:
            chosen = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        _save(network, optimiser, schedule, curve, chosen)
        if time.monotonic() - began >= schedule.seconds:
            break
    if chosen:
        network.load_state_dict(chosen)
    network.eval()
    return curve


def _save(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    schedule: Schedule,
    curve: list[Point],
    chosen: Weights,
) -> None:
    if schedule.checkpoint is None:
        return
    groups = {"network": network.state_dict(), "chosen": chosen, **optimiser.state_dict()["state"]}
    tensors = {f"{group}/{name}": tensor for group in groups for name, tensor in groups[group].items()}
    notes = {"run": schedule.run, "curve": json.dumps(curve)}
    content = save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, notes)
    with writing(schedule.checkpoint.parent):
        write_atomically(schedule.checkpoint, content)


def _resume(
    network: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule
) -> tuple[list[Point], Weights] | None:
    if schedule.checkpoint is None or not schedule.checkpoint.exists():
        return None
    groups: dict[str, Weights] = {}
    try:
        with safe_open(schedule.checkpoint, "pt") as saved:
            notes = saved.metadata()
            for key in list(saved.keys()):
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = saved.get_tensor(key).clone()
    except OSError, SafetensorError:
        raise ModelError(f"{schedule.checkpoint}: it is damaged; delete it to start again") from None
    if notes["run"] != schedule.run:
        raise ModelError(f"{schedule.checkpoint}: it was made with other data or settings; name a new folder")
    network.load_state_dict(groups.pop("network"))
    chosen = groups.pop("chosen", {})
    optimiser.load_state_dict(
        optimiser.state_dict() | {"state": {int(index): state for index, state in groups.items()}}
    )
    return json.loads(notes["curve"]), chosen
