"""Run a network's training loop. Each step has its own seed, so a resumed run equals an unbroken one."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Generator, Tensor, nn

from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.models.bundle import writing
from posterior_pole.models.history import Point
from posterior_pole.progress import Track


@dataclass(frozen=True)
class Schedule:
    steps: int
    report_every: int
    seed: int
    checkpoint: Path | None = None
    run: str = ""
    """This describes the data and settings. A checkpoint of another run is refused."""


def run_loop(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    loss_at: Callable[[int, Generator], Tensor],
    report: Callable[[int, list[Point]], Point],
    schedule: Schedule,
    track: Track,
) -> list[Point]:
    """Return the learning curve. `report` gets the step and the curve so far, in evaluation mode."""
    device = next(network.parameters()).device
    network.eval()
    curve = _resume(network, optimiser, schedule) or [report(0, [])]
    steps = range(int(curve[-1]["step"]) + 1, schedule.steps + 1)
    for step in track(steps, total=len(steps), description="Training"):
        seed = int(np.random.SeedSequence([schedule.seed, step]).generate_state(1)[0])
        network.train()
        optimiser.zero_grad()
        loss = loss_at(step, Generator(device).manual_seed(seed))
        if not loss.isfinite():
            raise ModelError(f"training broke down at step {step}; lower the learning rate")
        torch.autograd.backward(loss)
        optimiser.step()
        if step % schedule.report_every == 0 or step == schedule.steps:
            network.eval()
            curve.append(report(step, curve))
            _save(network, optimiser, schedule, curve)
    network.eval()
    return curve


def _save(
    network: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule, curve: list[Point]
) -> None:
    if schedule.checkpoint is None:
        return
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": tensor for name, tensor in state.items()}
    notes = {"run": schedule.run, "curve": json.dumps(curve)}
    content = save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, notes)
    with writing(schedule.checkpoint.parent):
        write_atomically(schedule.checkpoint, content)


def _resume(network: nn.Module, optimiser: torch.optim.Optimizer, schedule: Schedule) -> list[Point]:
    if schedule.checkpoint is None or not schedule.checkpoint.exists():
        return []
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(schedule.checkpoint, "pt") as saved:
            notes = saved.metadata()
            for key in list(saved.keys()):
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = saved.get_tensor(key).clone()
    except (OSError, SafetensorError):
        raise ModelError(f"{schedule.checkpoint}: it is damaged; delete it to start again") from None
    if notes["run"] != schedule.run:
        raise ModelError(f"{schedule.checkpoint}: it was made with other data or settings; name a new folder")
    network.load_state_dict(groups.pop("network"))
    optimiser.load_state_dict(
        optimiser.state_dict() | {"state": {int(index): state for index, state in groups.items()}}
    )
    curve: list[Point] = json.loads(notes["curve"])
    return curve
