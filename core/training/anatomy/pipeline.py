"""Train the anatomy network by self-training under noise (Xie and others 2020)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from posterior_pole.anatomy.card import AnatomyCard, load_network, read_card, save_network
from posterior_pole.anatomy.network import DISC, DISCS_APART, FOVEA, SIDE, AnatomyNetwork
from posterior_pole.progress import Track, untracked
from posterior_pole.training.anatomy.examples import Examples, span_of
from posterior_pole.training.anatomy.fitting import fit, vote
from posterior_pole.training.anatomy.labelling import model_labelled

MODEL_LABELLED_WEIGHT = 0.4
"""A model-labelled picture is drawn less often than the others, since it has less to teach."""


@dataclass(frozen=True)
class Settings:
    minutes: float
    rounds: int
    """Each round is longer than the last, and learns from the labels that the network gives at its start."""
    batch: int
    seed: int
    start: Path | None = None
    """This is the folder of a network to go on training."""


def train_anatomy(
    examples: Examples, table: pd.DataFrame, output: Path, settings: Settings, track: Track = untracked
) -> AnatomyCard:
    """Learn from the table's `train` rows, score on its `val` rows, and save each round in `output`."""
    training = torch.tensor((table["split"] == "train").to_numpy())
    marked, sources = examples[training], table["source"][training.numpy()]
    generator = torch.Generator(examples.pictures.device).manual_seed(settings.seed)
    network = _starting_network(settings)
    network.to(generator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    steps, labelled = read_card(settings.start).steps if settings.start else 0, marked
    numbers = range(1, settings.rounds + 1)
    for number in numbers:
        if steps:
            labelled = model_labelled(network, marked, settings.batch)
        # A stated eye is trusted only once the network has had its chance to contradict it.
        usable = labelled.located | (labelled.right_eye.isfinite() & bool(steps))
        steps += fit(
            network,
            labelled,
            _chances(sources, usable)
            * torch.where(labelled.located & ~marked.located, MODEL_LABELLED_WEIGHT, 1),
            generator,
            batch=settings.batch,
            seconds=60 * settings.minutes * number / sum(numbers),
            track=track,
            description=f"Training, round {number}",
        )
        card = save_network(
            output,
            network,
            seed=settings.seed,
            steps=steps,
            pictures=count_labels(marked, labelled, sources),
            validation=scores(network, examples[~training], table["source"][~training.numpy()]),
        )
    return card


def _starting_network(settings: Settings) -> AnatomyNetwork:
    if settings.start:
        return load_network(settings.start)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        return AnatomyNetwork()


def _chances(sources: pd.Series[str], usable: Tensor) -> Tensor:
    """Give each source a share of the batches that grows with the square root of its usable pictures."""
    counts = pd.Series(usable.cpu().numpy()).groupby(sources.to_numpy()).transform("sum").to_numpy(np.float32)
    return usable / torch.tensor(counts, device=usable.device).clamp(min=1).sqrt()


def count_labels(marked: Examples, labelled: Examples, sources: pd.Series[str]) -> dict[str, dict[str, int]]:
    kinds = np.select(
        [known.cpu().numpy() for known in (marked.located, labelled.located, labelled.right_eye.isfinite())],
        ["marked by its source", "model-labelled", "only its eye known"],
        "left out",
    )
    counts = pd.crosstab(sources.to_numpy(), kinds)
    return {
        str(source): {str(kind): int(count) for kind, count in row.items()}
        for source, row in counts.iterrows()
    }


@torch.no_grad()
def scores(fitted: nn.Module, examples: Examples, sources: pd.Series[str]) -> dict[str, float]:
    """Return the share of landmarks that are found within one disc radius, and of eyes that are named.

    Eyes are counted by source, since some sources hold inverted pictures.
    """
    if not len(examples):
        return {}
    votes = [
        vote(fitted, functional.adaptive_avg_pool2d(part.float(), SIDE))
        for part in torch.split(examples.pictures, 32)
    ]
    errors = (torch.cat([part.centres() for part in votes]) - examples.landmarks).norm(dim=-1)
    found = errors < span_of(examples.landmarks)[:, None] / DISCS_APART / 2
    named = (torch.cat([part.right_eye for part in votes]) > 0) == examples.right_eye
    hits = {
        "disc_within_one_radius": found[examples.located, DISC],
        "fovea_within_one_radius": found[examples.located, FOVEA],
    }
    for source in sorted(set(sources)):
        stated = torch.tensor((sources == source).to_numpy()).to(named.device) & examples.right_eye.isfinite()
        hits[f"{source}_eye_as_stated".lstrip("_")] = named[stated]
    return {name: round(hit.float().mean().item(), 4) for name, hit in hits.items() if len(hit)}
