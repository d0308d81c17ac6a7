"""Fit one of the papers' networks, with the paper's settings unless others are given."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn.functional import cross_entropy

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.paper_preprocessing import PREPARE
from posterior_pole.inference.network_predictor import NetworkPredictor, mixed_precision
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.models.card import NetworkCard
from posterior_pole.models.history import Point
from posterior_pole.models.paper_layers import drawing, total_kl
from posterior_pole.models.paper_networks import Network, build_network
from posterior_pole.options import Device, Estimator, PriorName, Recipe
from posterior_pole.progress import Track, untracked
from posterior_pole.training.papers.augmentation import augment
from posterior_pole.training.papers.dataset import PictureDataset
from posterior_pole.training.papers.loop import Schedule, run_loop

CURVE_SAMPLE = 128
"""Each point of a learning curve is measured on this many pictures of each data split."""
DROPOUT_RANGE, SEARCH_DRAWS = (0.2, 0.5), 5


@dataclass(frozen=True)
class TrainingPlan:
    recipe: Recipe
    epochs: float
    rate: float
    batch: int
    weight_decay: float = 0.0
    epoch_size: int | None = None
    """An epoch has at most this many pictures. By default it has the whole training set."""
    dropout: float = 0.0
    prior: PriorName = "normal"
    estimator: Estimator = "flipout"
    seed: int = 0

    @property
    def card(self) -> NetworkCard:
        return NetworkCard(self.recipe, self.dropout, self.prior)

    def steps_per_epoch(self, pictures: int) -> int:
        return math.ceil(min(pictures, self.epoch_size or pictures) / self.batch)

    def steps(self, pictures: int) -> int:
        return math.ceil(self.epochs * self.steps_per_epoch(pictures))


PAPERS = {
    plan.recipe: plan
    for plan in (
        TrainingPlan(Recipe.DENSENET_MC_DROPOUT, 100, 5e-5, 8, 5e-5, dropout=0.2),
        TrainingPlan(Recipe.DENSENET_MFVI, 60, 1e-3, 8),
        TrainingPlan(Recipe.DENSENET_DETERMINISTIC, 100, 5e-4, 8),
        TrainingPlan(Recipe.CATARACT_CNN, 100, 1e-3, 44, epoch_size=704),
        TrainingPlan(Recipe.CATARACT_BCNN, 100, 1e-3, 44, epoch_size=704, estimator="reparameterisation"),
    )
}


def fit_network(
    plan: TrainingPlan,
    train: PictureDataset,
    val: PictureDataset,
    start: Mapping[str, Tensor] | None = None,
    device: Device = "auto",
    checkpoint: Path | None = None,
    track: Track = untracked,
    watch: Callable[[list[Point]], None] = lambda curve: None,
) -> tuple[Network, list[Point]]:
    target, is_densenet = choose_device(device), plan.recipe.task != "cataract"
    network = build_network(plan.card, start, plan.seed).to(target)
    optimiser = torch.optim.Adam(network.parameters(), plan.rate, weight_decay=plan.weight_decay)

    def loss_at(_: int, generator: Generator) -> Tensor:
        pictures, classes = train.balanced(plan.batch, generator)
        pictures = augment(pictures, generator) if is_densenet else pictures
        with drawing(generator, plan.estimator), mixed_precision(target, is_densenet):
            logits = network(pictures)
        return cross_entropy(logits.float(), classes) + total_kl(network, generator) / len(train.classes)

    @torch.no_grad()
    def report(step: int, curve: list[Point]) -> Point:
        point: Point = {"step": step}
        for name, dataset in (("train", train), ("val", val)):
            rows = torch.randperm(len(dataset.classes), generator=Generator().manual_seed(0))[:CURVE_SAMPLE]
            with mixed_precision(target, is_densenet):
                logits = (
                    torch.cat([network(dataset.batch(part, target)[0]) for part in torch.split(rows, 32)])
                    .float()
                    .cpu()
                )
            point[f"{name}_loss"] = round(float(cross_entropy(logits, dataset.classes[rows])), 4)
            point[f"{name}_accuracy"] = round(
                float((logits.argmax(1) == dataset.classes[rows]).double().mean()), 4
            )
        watch([*curve, point])
        return point

    steps, per_epoch = plan.steps(len(train.classes)), plan.steps_per_epoch(len(train.classes))
    run = (
        f"{replace(plan, epochs=0)} {int(train.perceptual_hashes.sum())} {train.classes.bincount().tolist()}"
    )
    schedule = Schedule(steps, max(1, min(per_epoch, math.ceil(steps / 3))), plan.seed, checkpoint, run)
    return network, run_loop(network, optimiser, loss_at, report, schedule, track)


def search_dropout(
    plan: TrainingPlan,
    train: PictureDataset,
    val: PictureDataset,
    start: Mapping[str, Tensor],
    trials: int,
    device: Device,
    track: Track,
) -> float:
    """Choose the dropout rate by Bayesian optimisation of the validation log loss, on short runs."""
    try:
        import optuna
    except ImportError:
        raise PosteriorPoleError(
            "the search needs Optuna; install Posterior Pole with its extra, as `.[search]`"
        ) from None

    def log_loss(trial: optuna.Trial) -> float:
        short = replace(plan, epochs=plan.epochs / 10, dropout=trial.suggest_float("dropout", *DROPOUT_RANGE))
        network_predictor = NetworkPredictor(
            short.card, fit_network(short, train, val, start, device, track=track)[0], SEARCH_DRAWS, device
        )
        rows = np.random.default_rng(0).permutation(len(val.classes))[:CURVE_SAMPLE]
        return -float(
            np.mean(
                [
                    np.log(network_predictor.of_prepared(val.pixels[row])[:, val.classes[row]].mean())
                    for row in rows
                ]
            )
        )

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        sampler=optuna.samplers.GPSampler(seed=plan.seed, n_startup_trials=min(3, trials - 1))
    )
    study.optimize(log_loss, trials)
    return round(float(study.best_params["dropout"]), 3)


def seconds_per_step(plan: TrainingPlan) -> float:
    """Time a few steps on blank pictures, and return the fastest."""
    blank = PREPARE[plan.recipe.task](np.zeros((Framing.side, Framing.side, 3), np.uint8))
    two = PictureDataset(np.stack([blank] * 2), torch.arange(2), np.zeros(0, np.uint8))
    times: list[float] = []

    def timing(items: Any, /, *, total: int, description: str) -> Iterator[Any]:
        for item in items:
            began = time.perf_counter()
            yield item
            times.append(time.perf_counter() - began)

    fit_network(replace(plan, epochs=3, epoch_size=1), two, two, track=timing)
    return min(times)
