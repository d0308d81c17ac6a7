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
from torch.nn.functional import cross_entropy, softplus

from posterior_pole.errors import PosteriorPoleError
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.paper_preprocessing import PREPARE
from posterior_pole.inference.network_predictor import NetworkPredictor, mixed_precision
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.models.card import NetworkCard
from posterior_pole.models.history import Point
from posterior_pole.models.paper_layers import drawing, raw_scales, total_kl
from posterior_pole.models.paper_networks import CataractNet, Network, build_network
from posterior_pole.options import Device, Estimator, Method, PriorName, Recipe
from posterior_pole.progress import Track, untracked
from posterior_pole.training.heads.calibration import log_loss_of_draws
from posterior_pole.training.papers.augmentation import augment
from posterior_pole.training.papers.calibration import CALIBRATION_DRAWS, calibrate, drawn_logits
from posterior_pole.training.papers.dataset import PictureDataset
from posterior_pole.training.papers.loop import Schedule, run_loop
from posterior_pole.training.papers.steps import SeededStep

CURVE_SAMPLE, CURVE_DRAWS = 128, 3
"""A point of a learning curve is measured on this many pictures of a data split; for cataract, of a class."""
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
    minutes: float = math.inf
    """Training stops with the epoch in which this time runs out."""
    scale_rate: float | None = None
    """This is the learning rate of the posterior's scales. By default it is that of the means."""
    kl_weight: float = 1.0
    """A weight below 1 tempers the posterior: the data count for more against the prior."""
    decay: bool = False
    """The learning rates fall to zero along a cosine, which lets the scales settle."""

    @property
    def card(self) -> NetworkCard:
        return NetworkCard(self.recipe, self.dropout, self.prior)

    def steps_per_epoch(self, pictures: int) -> int:
        return math.ceil(min(pictures, self.epoch_size or pictures) / self.batch)

    def steps(self, pictures: int) -> int:
        return math.ceil(self.epochs * self.steps_per_epoch(pictures))

    def schedule(self, train: PictureDataset, checkpoint: Path | None = None) -> Schedule:
        steps, per_epoch = self.steps(len(train.classes)), self.steps_per_epoch(len(train.classes))
        same_run = replace(self, epochs=self.epochs if self.decay else 0, minutes=0)
        return Schedule(
            steps,
            max(1, min(per_epoch, math.ceil(steps / 3))),
            self.seed,
            checkpoint,
            f"{same_run} {int(train.perceptual_hashes.sum())} {train.classes.bincount().tolist()}",
            60 * self.minutes,
            choose_from=steps / 2 if self.recipe.task == "cataract" else math.inf,
        )


_CATARACT = TrainingPlan(Recipe.CATARACT_CNN, 100, 1e-3, 44, epoch_size=704, decay=True)
PAPERS = {
    plan.recipe: plan
    for plan in (
        TrainingPlan(Recipe.DENSENET_MC_DROPOUT, 100, 5e-5, 8, 5e-5, dropout=0.2),
        TrainingPlan(Recipe.DENSENET_MFVI, 60, 1e-3, 8),
        TrainingPlan(Recipe.DENSENET_DETERMINISTIC, 100, 5e-4, 8),
        _CATARACT,
        replace(
            _CATARACT,
            recipe=Recipe.CATARACT_BCNN,
            estimator="reparameterisation",
            scale_rate=0.04,
            kl_weight=0.03,
        ),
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
    draw_batch, is_bayesian = (
        train.balanced(plan.batch, target),
        plan.recipe.method is not Method.DETERMINISTIC,
    )
    samples = {
        name: dataset.sample(CURVE_SAMPLE, of_each_class=not is_densenet)
        for name, dataset in (("train", train), ("val", val))
    }

    def loss(generator: Generator) -> Tensor:
        pictures, classes = draw_batch(generator)
        pictures = augment(pictures, generator)
        with drawing(generator, plan.estimator), mixed_precision(target):
            logits = network(pictures)
        divergence = total_kl(network, generator) / len(train.classes)
        return cross_entropy(logits.float(), classes) + plan.kl_weight * divergence

    def report(step: int, curve: list[Point]) -> Point:
        point: Point = {"step": step}
        for name, sample in samples.items():
            logits = drawn_logits(network, sample, CURVE_DRAWS if is_bayesian else 1)
            right = (logits.softmax(2).mean(1).argmax(1) == sample.classes).float()
            shares = torch.full_like(right, 1 / len(right)) if is_densenet else sample.shares
            point[f"{name}_loss"] = round(float(log_loss_of_draws(logits, sample.classes, shares)), 4)
            point[f"{name}_accuracy"] = round(float(right @ shares), 4)
        if scales := raw_scales(network):
            point["scale"] = round(
                float(softplus(torch.cat([one.detach().flatten() for one in scales])).mean()), 5
            )
        watch([*curve, point])
        return point

    optimiser, schedule = _adam(network, plan), plan.schedule(train, checkpoint)
    descend = SeededStep(target, loss, optimiser)
    rates = [group["lr"] for group in optimiser.param_groups]

    def take_step(step: int, seed: int) -> Tensor:
        if plan.decay:
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * (1 + math.cos(math.pi * (step - 1) / schedule.steps)) / 2
        return descend(seed)

    curve = run_loop(network, optimiser, take_step, report, schedule, track)
    if isinstance(network, CataractNet):
        calibrate(network, val, CALIBRATION_DRAWS if is_bayesian else 1)
    return network, curve


def _adam(network: Network, plan: TrainingPlan) -> torch.optim.Adam:
    scales = raw_scales(network)
    known = set(scales)
    means = [one for one in network.parameters() if one not in known]
    groups = [
        {"params": parameters, "lr": rate}
        for parameters, rate in ((means, plan.rate), (scales, plan.scale_rate or plan.rate))
        if parameters
    ]
    return torch.optim.Adam(groups, weight_decay=plan.weight_decay, fused=True)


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
