"""Train the lesion model in three stages, and measure and calibrate it before the last."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.masks import is_marked, pixel_average_precision
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.lesions.regions import Region, find_regions
from posterior_pole.inference.lesions.segmenter import Segmenter, TorchSegmenter, on_retina
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.models.card import NETWORK, TRUNK
from posterior_pole.models.lesions.bundle import LesionCard, LesionModel, shipped_trunk
from posterior_pole.models.lesions.network import Encoders, LesionNetwork
from posterior_pole.models.weights import WeightsFile
from posterior_pole.progress import Track, untracked
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.calibration import Judged, fit_confidence, with_threshold
from posterior_pole.training.lesions.crops import Pool, Random
from posterior_pole.training.lesions.loop import Batches, fit, has_bf16
from posterior_pole.training.lesions.pictures import (
    Masked,
    diseased_rows,
    enlarged,
    healthy_rows,
    read_masked,
    read_sample,
)
from posterior_pole.training.papers.imagenet import RESNET, starting_weights

SIDE = 1280


@dataclass(frozen=True)
class Stage:
    name: str
    share: float
    """It takes this share of the steps."""
    rate: float


FIRST = Stage("masks and healthy eyes", 0.5, 2e-3)
SECOND = Stage("with model-labelled eyes", 0.35, 1e-3)
LAST = Stage("with the held-out masks", 0.15, 5e-4)

Schedule = Callable[[Stage], Iterable[float]]
"""For each step of a stage, this yields the share of the stage that is done."""


def in_steps(steps: int, track: Track = untracked) -> Schedule:
    def schedule(stage: Stage) -> Iterable[float]:
        count = max(1, round(stage.share * steps))
        return track(
            (step / count for step in range(count)), total=count, description=f"Training: {stage.name}"
        )

    return schedule


@dataclass(frozen=True, eq=False)
class Pictures:
    masked: list[Masked]
    healthy: list[Pixels]
    diseased: list[Pixels]
    healthy_validation: list[Pixels]
    errors: list[UnreadableFileError]

    @classmethod
    def read(cls, masks: Path, table: pd.DataFrame, seed: int) -> Self:
        masked = read_masked(masks, SIDE)
        train, validation = (table[table["split"] == split] for split in ("train", "val"))
        parts = (
            (healthy_rows(train), 600),
            (diseased_rows(train, masked), 150),
            (healthy_rows(validation), 120),
        )
        (healthy, diseased, checked), errors = zip(*(read_sample(*part, seed) for part in parts), strict=True)
        if not (healthy and checked):
            raise LabelError("The table lacks readable eyes of grade 0 in train or in val; add some to both.")
        return cls(masked, healthy, diseased, checked, [error for some in errors for error in some])

    def with_masks(self, held_out: bool) -> list[Masked]:
        return [picture for picture in self.masked if picture.held_out == held_out]


def starting_network(start: Path | None, seed: int, encoders: Encoders = "both") -> LesionNetwork:
    """Return an untrained network, whose own encoder has the weights of an ImageNet ResNet-18."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = LesionNetwork(shipped_trunk().tensors(), encoders)
    if network.own:
        weights = starting_weights(start, RESNET)
        network.own.load_state_dict({name: weights[name] for name in network.own.state_dict()})
    return network


class Training:
    """This holds a network and its pictures on a device, and counts the steps of each stage."""

    def __init__(self, network: LesionNetwork, pictures: Pictures, seed: int, device: torch.device) -> None:
        self.network, self.pictures, self.seed = network, pictures, seed
        self.segment: Segmenter = partial(on_retina, TorchSegmenter(network, device, has_bf16(device)))
        self.steps: dict[str, int] = {}
        self._random, self._side = Random(seed, device), len(pictures.masked[0].pixels)
        self._healthy = Pool.of_healthy(pictures.healthy, self._random)

    def run(self, schedule: Schedule) -> LesionModel:
        self.learn(FIRST, schedule, self.pictures.with_masks(held_out=False))
        return self.finish(schedule)

    def finish(self, schedule: Schedule) -> LesionModel:
        """Take a network that has been through the first stage through the other two."""
        pictures, labelled = self.pictures, self._model_labelled()
        self.learn(SECOND, schedule, pictures.with_masks(held_out=False), labelled)
        precision, confidence = self.held_out_precision(), fit_confidence(self._judged())
        self.learn(LAST, schedule, pictures.masked, labelled)
        # Only the kernels are halved. They are nearly all of the size, and a variance might overflow.
        learnt = self.network.learnt().items()
        weights = WeightsFile.holding(
            NETWORK, {name: (t.half() if t.ndim == 4 else t).cpu() for name, t in learnt}
        )
        trunk = shipped_trunk()
        counts = {
            "masked": len(pictures.masked),
            "held out until the last stage": len(pictures.with_masks(held_out=True)),
            "healthy": len(pictures.healthy),
            "model-labelled": len(pictures.diseased),
            "healthy, for calibration": len(pictures.healthy_validation),
        }
        card = LesionCard(
            self._side,
            {NETWORK: weights.sha256, TRUNK: trunk.sha256},
            with_threshold(confidence, self._regions_in(pictures.healthy_validation)),
            self.seed,
            self.steps,
            counts,
            precision,
        )
        return LesionModel(card, weights, trunk)

    def learn(
        self, stage: Stage, schedule: Schedule, masked: list[Masked], labelled: Pool | None = None
    ) -> None:
        batches = Batches.of(masked, self._healthy, labelled, self._random)
        self.steps[stage.name] = fit(self.network, batches, schedule(stage), stage.rate, self._random)

    def held_out_precision(self) -> dict[str, float | None]:
        whole = [picture for picture in self.pictures.with_masks(held_out=True) if all(picture.marked)]
        pairs = [(picture.mask, self.segment(picture.pixels)) for picture in whole]
        return {
            kind: pixel_average_precision((mask == index + 1, found[index]) for mask, found in pairs)
            for index, kind in enumerate(LESIONS)
        }

    def _judged(self) -> list[Judged]:
        """Return the regions of the held-out pictures, sharp and coarse, and of healthy validation eyes."""
        held_out = self.pictures.with_masks(held_out=True)
        held_out += [picture.coarsened(Framing()) for picture in held_out]
        found = self._regions_in([picture.pixels for picture in held_out])
        marked = [
            (
                regions,
                np.array(
                    [is_marked(one, picture.mask) if picture.marked[one.kind] else np.nan for one in regions],
                    float,
                ),
            )
            for picture, regions in zip(held_out, found, strict=True)
        ]
        return marked + [
            (regions, np.zeros(len(regions)))
            for regions in self._regions_in(self.pictures.healthy_validation)
        ]

    def _regions_in(self, pictures: Sequence[Pixels]) -> list[list[Region]]:
        def regions(pixels: Pixels) -> list[Region]:
            return find_regions(self.segment(enlarged(pixels, self._side)))

        return list(prefetch(regions, pictures, cores(), 2 * cores()))

    def _model_labelled(self) -> Pool | None:
        """Label the diseased eyes of other cameras with the network's own answers, made more decided."""

        def label(pixels: Pixels) -> torch.Tensor:
            probabilities = torch.from_numpy(self.segment(enlarged(pixels, self._side)))
            # These eyes are known to have lesions, so the benefit of the doubt goes to a lesion.
            return (255 * (2 * functional.avg_pool2d(probabilities, 2).logit() + 1).sigmoid()).round().byte()

        if not (diseased := self.pictures.diseased):
            return None
        masks = torch.stack(list(prefetch(label, diseased, cores(), 2 * cores())))
        return Pool.of(diseased, masks, torch.ones(masks.shape[:2]), self._random)
