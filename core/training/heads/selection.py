"""For one task, fit each method's candidates on `train` and keep those that do best on `val`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.models.card import GRADE
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.head_layers import BayesianLinear, DropoutLinear, VariationalLinear
from posterior_pole.models.heads import Head
from posterior_pole.models.history import Point
from posterior_pole.models.priors import NormalPrior, Prior, SpikeAndSlabPrior
from posterior_pole.options import Estimator, Method, PriorName
from posterior_pole.training.heads.calibration import calibrate
from posterior_pole.training.heads.optimise import curve_point, fit

PRIOR_SCALES = (0.005, 0.01, 0.02, 0.04)
DROPOUT_RATES = (0.2, 0.3, 0.5, 0.7, 0.8)
GRADE_DROPOUT_RATES = (0.2, 0.3)
"""Labels hardly tell the rates apart, but at higher ones a sound picture's interval is too wide."""
UNTUNED_SCALE, UNTUNED_RATE = 0.01, 0.3


@dataclass(frozen=True)
class HeadSettings:
    prior: PriorName = "normal"
    """This is the prior of the variational cataract head."""
    estimator: Estimator = "flipout"
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Candidate:
    head: Head
    settings: dict[str, float | str]
    log_loss: float
    curve: list[Point]


def select_heads(
    task: str,
    start: tuple[Tensor, Tensor],
    space: FeatureSpace,
    cases: FeatureDataset,
    settings: HeadSettings,
) -> dict[Method, Candidate]:
    """`start` is the weight and bias, on standardised features, on which the prior is centred."""
    weight, bias = start
    (train, train_classes), (val, val_classes) = (
        cases.split(name).labelled(task) for name in ("train", "val")
    )
    train, val = space.standardise(train), space.standardise(val)
    tunable = len(set(val_classes.tolist())) > 1
    rates: tuple[float, ...] = GRADE_DROPOUT_RATES if task == GRADE else DROPOUT_RATES
    scales, rates = (PRIOR_SCALES, rates) if tunable else ((UNTUNED_SCALE,), (UNTUNED_RATE,))
    if len(set(train_classes.tolist())) < 2:  # One class alone would teach the head to answer it always.
        train, train_classes = train[:0], train_classes[:0]
    prior = settings.prior if task == "cataract" else "normal"

    def tried(layer: BayesianLinear, scale: float, **chosen: float | str) -> Candidate:
        curve: list[Point] = []
        sets = {"train": (train, train_classes), "val": (val, val_classes)}
        generator = torch.Generator().manual_seed(settings.seed)
        head = fit(
            layer, *sets["train"], scale, generator, lambda step: curve.append(curve_point(layer, step, sets))
        )
        head, log_loss = calibrate(head, task, val, val_classes) if tunable else (head, math.inf)
        return Candidate(head, {"prior": "normal", "prior_scale": scale, **chosen}, log_loss, curve)

    point = _best(tried(DropoutLinear(weight, bias, scale, rate=0.0), scale) for scale in scales)
    penalty = float(point.settings["prior_scale"])
    return {
        Method.MC_DROPOUT: _best(
            tried(DropoutLinear(weight, bias, penalty, rate), penalty, dropout=rate) for rate in rates
        ),
        Method.MFVI: _best(
            tried(
                VariationalLinear(weight, bias, _prior(prior, scale), scale, settings.estimator),
                scale,
                prior=prior,
                estimator=settings.estimator,
            )
            for scale in scales
        ),
        Method.DETERMINISTIC: point,
    }


def _best(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.log_loss)


def _prior(name: PriorName, scale: float) -> Prior:
    return NormalPrior(scale) if name == "normal" else SpikeAndSlabPrior.around(scale)
