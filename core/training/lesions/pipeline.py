"""Train the lesion model, then measure and calibrate it on pictures that it has not learnt from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.masks import pixel_average_precision
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.lesions.regions import Probabilities, find_regions
from posterior_pole.inference.lesions.segmenter import Segmenter, on_retina, open_segmenter
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.models.card import NETWORK, TRUNK
from posterior_pole.models.lesions.bundle import Confidence, HeldOut, LesionCard, LesionModel, shipped_trunk
from posterior_pole.models.lesions.network import Encoders, LesionNetwork
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Device
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.calibration import (
    exudate_count_auc,
    fit_confidence,
    judge,
    mild_eyes,
    reliability,
    with_threshold,
)
from posterior_pole.training.lesions.crops import Pool, Random
from posterior_pole.training.lesions.loop import Batches, fit
from posterior_pole.training.lesions.pictures import Masked, enlarged, healthy_rows, read_masked, read_sample
from posterior_pole.training.papers.imagenet import RESNET, starting_weights

SIDE = 1280
HEALTHY_TO_TRAIN_ON, HEALTHY_TO_CALIBRATE_ON = 200, 30
"""Each source gives up to this many healthy eyes."""


@dataclass(frozen=True, eq=False)
class Pictures:
    masked: list[Masked]
    held_out: list[Masked]
    healthy: list[Pixels]
    healthy_validation: list[Pixels]
    errors: list[UnreadableFileError]

    @classmethod
    def read(cls, masks: Path, table: pd.DataFrame, seed: int) -> Self:
        masked, rows = read_masked(masks, SIDE), healthy_rows(table)
        healthy, errors = read_sample(rows[rows["split"] == "train"], HEALTHY_TO_TRAIN_ON, seed)
        checked, more_errors = read_sample(rows[rows["split"] == "val"], HEALTHY_TO_CALIBRATE_ON, seed)
        if not (healthy and checked):
            raise LabelError("The table lacks readable eyes of grade 0 in train or in val; add some to both.")
        learnt, held_out = ([one for one in masked if one.held_out == held] for held in (False, True))
        return cls(learnt, held_out, healthy, checked, errors + more_errors)


def starting_network(start: Path | None, seed: int, encoders: Encoders = "both") -> LesionNetwork:
    """Return an untrained network, whose own encoder has the weights of an ImageNet ResNet-18."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = LesionNetwork(shipped_trunk().tensors(), encoders)
    if network.own:
        weights = starting_weights(start, RESNET)
        network.own.load_state_dict({name: weights[name] for name in network.own.state_dict()})
    return network


def resumed_network(model: LesionModel) -> LesionNetwork:
    network = LesionNetwork(model.trunk.tensors())
    network.load_learnt(model.weights.tensors())
    return network


def train(
    network: LesionNetwork,
    pictures: Pictures,
    schedule: Iterable[float],
    seed: int,
    device: Device,
    earlier_steps: int = 0,
) -> LesionModel:
    steps = earlier_steps + learn(network, pictures, schedule, seed, device)
    # Only the kernels are halved. They are nearly all of the size, and a variance might overflow.
    learnt = {name: (t.half() if t.ndim == 4 else t).cpu() for name, t in network.learnt().items()}
    weights, trunk = WeightsFile.holding(NETWORK, learnt), shipped_trunk()
    segment = partial(on_retina, open_segmenter(weights, trunk, SIDE, device, half=False))
    confidence, held_out = calibrate(segment, pictures, seed)
    counts = {
        "masked": len(pictures.masked),
        "masked, held out": len(pictures.held_out),
        "healthy": len(pictures.healthy),
        "healthy, held out": len(pictures.healthy_validation),
    }
    sha256 = {NETWORK: weights.sha256, TRUNK: trunk.sha256}
    return LesionModel(LesionCard(SIDE, sha256, confidence, seed, steps, counts, held_out), weights, trunk)


def learn(
    network: LesionNetwork, pictures: Pictures, schedule: Iterable[float], seed: int, device: Device
) -> int:
    """Fit the network in place, and return the number of steps."""
    random = Random(seed, choose_device(device))
    batches = Batches.of(pictures.masked, Pool.of_healthy(pictures.healthy, random), random)
    return fit(network, batches, schedule, random)


def calibrate(segment: Segmenter, pictures: Pictures, seed: int) -> tuple[Confidence, HeldOut]:
    """Fit each lesion's probability to the held-out masks, sharp and coarse, and to healthy eyes."""
    sharp = pictures.held_out
    coarse = [picture.coarsened(Framing()) for picture in sharp]
    maps = [segment(picture.pixels) for picture in sharp]
    found = [*map(find_regions, maps), *(find_regions(segment(picture.pixels)) for picture in coarse)]
    healthy = [find_regions(segment(enlarged(pixels, SIDE))) for pixels in pictures.healthy_validation]
    judged = [
        *map(judge, found, sharp + coarse, strict=True),
        *((regions, np.zeros(len(regions))) for regions in healthy),
    ]
    confidence = with_threshold(fit_confidence(judged + mild_eyes(judged, healthy, seed)), healthy)
    return confidence, HeldOut(
        precision_by_source(sharp, maps),
        exudate_count_auc(sharp, found[: len(sharp)], confidence),
        reliability(judged, confidence),
    )


def precision_by_source(
    pictures: Sequence[Masked], maps: Sequence[Probabilities]
) -> dict[str, dict[str, float | None]]:
    """Return the pixel average precision of each kind, which is None where a source's masks have none."""
    return {
        source: {
            kind: pixel_average_precision(
                (picture.mask == index + 1, found[index])
                for picture, found in zip(pictures, maps, strict=True)
                if picture.source == source
            )
            for index, kind in enumerate(LESIONS)
        }
        for source in dict.fromkeys(picture.source for picture in pictures)
    }
