"""Train the anatomy network by self-training with a noisy student (Xie and others 2020)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from posterior_pole.anatomy import network
from posterior_pole.anatomy.card import AnatomyCard, save_network
from posterior_pole.anatomy.network import DISC, DISCS_APART, FOVEA, AnatomyNetwork
from posterior_pole.progress import Track, untracked
from posterior_pole.training.anatomy.examples import SIDE, Examples, span_of
from posterior_pole.training.anatomy.fitting import fit, vote
from posterior_pole.training.anatomy.teacher import Teacher, model_labelled

Network = TypeVar("Network", bound=nn.Module)

TEACHER_ROUNDS = (0.13, 0.13, 0.14)
"""Each round takes this share of the time, and learns from the labels of the round before."""


@dataclass(frozen=True)
class Settings:
    minutes: float = 8.0
    batch: int = 512
    """This is the small network's batch. The teacher's is a quarter of it."""
    seed: int = 0


def train_anatomy(
    examples: Examples,
    table: pd.DataFrame,
    start: Mapping[str, Tensor],
    output: Path,
    settings: Settings,
    track: Track = untracked,
) -> AnatomyCard:
    """Learn from the table's `train` rows, score the result on its `val` rows, and save it in `output`."""
    training = torch.tensor((table["split"] == "train").to_numpy())
    marked, sources = examples[training], table["source"][training.numpy()]
    generator = torch.Generator(examples.pictures.device).manual_seed(settings.seed)
    labelled = teach(marked, sources, start, generator, settings, track)
    student, steps = learn(labelled, sources, generator, settings, track)
    return save_network(
        output,
        student,
        seed=settings.seed,
        steps=steps,
        pictures=count_labels(marked, labelled, sources),
        validation=scores(student, examples[~training], network.SIDE),
    )


def teach(
    marked: Examples,
    sources: "pd.Series[str]",
    start: Mapping[str, Tensor],
    generator: torch.Generator,
    settings: Settings,
    track: Track,
) -> Examples:
    """Return the examples with the teacher's last labels added."""
    teacher, batch = _seeded(partial(Teacher, start), generator), max(2, settings.batch // 4)
    labelled = marked
    for number, share in enumerate(TEACHER_ROUNDS, 1):
        fit(
            teacher,
            labelled,
            _chances(sources, labelled.located),
            generator,
            side=SIDE,
            batch=batch,
            rate=6e-4 / number,
            seconds=60 * settings.minutes * share,
            track=track,
            description=f"Training the teacher, round {number}",
        )
        labelled = model_labelled(teacher, marked, 4 * batch)
    return labelled


def learn(
    labelled: Examples,
    sources: "pd.Series[str]",
    generator: torch.Generator,
    settings: Settings,
    track: Track,
) -> tuple[AnatomyNetwork, int]:
    student = _seeded(AnatomyNetwork, generator)
    return student, fit(
        student,
        labelled,
        _chances(sources, labelled.located | labelled.right_eye.isfinite()),
        generator,
        side=network.SIDE,
        batch=settings.batch,
        rate=5e-3,
        seconds=60 * settings.minutes * (1 - sum(TEACHER_ROUNDS)),
        track=track,
        description="Training the small network",
    )


def _seeded(build: Callable[[], Network], generator: torch.Generator) -> Network:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(generator.initial_seed())
        built = build()
    built.to(generator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return built


def _chances(sources: "pd.Series[str]", usable: Tensor) -> Tensor:
    """Give each source a share of the batches that grows with the square root of its usable pictures."""
    counts = pd.Series(usable.cpu().numpy()).groupby(sources.to_numpy()).transform("sum").to_numpy(np.float32)
    return usable / torch.tensor(counts, device=usable.device).clamp(min=1).sqrt()


def count_labels(
    marked: Examples, labelled: Examples, sources: "pd.Series[str]"
) -> dict[str, dict[str, int]]:
    kinds = np.select(
        [known.cpu().numpy() for known in (marked.located, labelled.located, labelled.right_eye.isfinite())],
        ["marked by its source", "model-labelled", "only its eye known"],
        "left out",
    )
    counts = pd.crosstab(sources.to_numpy(), kinds)
    return {str(source): {str(kind): int(row[kind]) for kind in counts} for source, row in counts.iterrows()}


@torch.no_grad()
def scores(fitted: nn.Module, examples: Examples, side: int) -> dict[str, float]:
    """Return the share of landmarks that are found within one disc radius, and of eyes that are named."""
    if not len(examples):
        return {}
    votes = [
        vote(fitted, functional.adaptive_avg_pool2d(part.float(), side))
        for part in examples.pictures.split(128)
    ]
    errors = (torch.cat([part.centres() for part in votes]) - examples.landmarks).norm(dim=-1)
    found = errors < span_of(examples.landmarks)[:, None] / DISCS_APART / 2
    named = (torch.cat([part.right_eye for part in votes]) > 0) == examples.right_eye
    hits = {
        "disc_within_one_radius": found[examples.located, DISC],
        "fovea_within_one_radius": found[examples.located, FOVEA],
        "eye_as_stated": named[examples.right_eye.isfinite()],
    }
    return {name: round(hit.float().mean().item(), 4) for name, hit in hits.items() if len(hit)}
