"""Train the lesion model in three stages, and measure and calibrate it before the last."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from posterior_pole.errors import LabelError, UnreadableFileError
from posterior_pole.evaluation.masks import pixel_average_precision
from posterior_pole.imaging.framing import Framing
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.lesions.regions import Region, find_regions
from posterior_pole.inference.lesions.segmenter import Segmenter, TorchSegmenter, on_retina
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.models.card import NETWORK, TRUNK
from posterior_pole.models.lesions.bundle import Confidence, HeldOut, LesionCard, LesionModel, shipped_trunk
from posterior_pole.models.lesions.network import Encoders, LesionNetwork
from posterior_pole.models.weights import WeightsFile
from posterior_pole.terms import LESIONS
from posterior_pole.training.lesions.calibration import (
    exudate_count_auc,
    fit_confidence,
    judge,
    reliability,
    with_threshold,
)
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
from posterior_pole.training.lesions.stages import FIRST, LAST, SECOND, Schedule, Stage
from posterior_pole.training.papers.imagenet import RESNET, starting_weights

SIDE = 1280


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
        pictures = self.pictures
        self.learn(FIRST, schedule, pictures.with_masks(held_out=False))
        labelled = self._model_labelled()
        self.learn(SECOND, schedule, pictures.with_masks(held_out=False), labelled)
        confidence, held_out = self.calibrate()
        self.learn(LAST, schedule, pictures.masked, labelled)
        return self.model(with_threshold(confidence, self._regions_in(pictures.healthy_validation)), held_out)

    def calibrate(self) -> tuple[Confidence, HeldOut]:
        """Fit each lesion's probability, and measure the network, on pictures that it has not learnt from."""
        sharp = self.pictures.with_masks(held_out=True)
        masked = sharp + [picture.coarsened(Framing()) for picture in sharp]
        found = self._regions_in([picture.pixels for picture in masked])
        healthy = self._regions_in(self.pictures.healthy_validation)
        judged = [*map(judge, found, masked), *((regions, np.zeros(len(regions))) for regions in healthy)]
        confidence = with_threshold(fit_confidence(judged), healthy)
        return confidence, HeldOut(
            self.held_out_precision(),
            exudate_count_auc(sharp, found[: len(sharp)], confidence),
            reliability(judged, confidence),
        )

    def model(self, confidence: Confidence, held_out: HeldOut) -> LesionModel:
        # Only the kernels are halved. They are nearly all of the size, and a variance might overflow.
        learnt = self.network.learnt().items()
        weights = WeightsFile.holding(
            NETWORK, {name: (t.half() if t.ndim == 4 else t).cpu() for name, t in learnt}
        )
        pictures, trunk = self.pictures, shipped_trunk()
        counts = {
            "masked": len(pictures.masked),
            "held out until the last stage": len(pictures.with_masks(held_out=True)),
            "healthy": len(pictures.healthy),
            "model-labelled": len(pictures.diseased),
            "healthy, for calibration": len(pictures.healthy_validation),
        }
        sha256 = {NETWORK: weights.sha256, TRUNK: trunk.sha256}
        card = LesionCard(self._side, sha256, confidence, self.seed, self.steps, counts, held_out)
        return LesionModel(card, weights, trunk)

    def learn(
        self, stage: Stage, schedule: Schedule, masked: list[Masked], labelled: Pool | None = None
    ) -> None:
        batches = Batches.of(masked, self._healthy, labelled, self._random)
        self.steps[stage.name] = fit(self.network, batches, schedule(stage), stage.rate, self._random)

    def held_out_precision(self) -> dict[str, dict[str, float | None]]:
        """Return the pixel average precision for each source of masks and each kind that it marks."""
        sources = defaultdict(list)
        for picture in self.pictures.with_masks(held_out=True):
            sources[picture.source].append((picture.mask, self.segment(picture.pixels)))
        return {
            source: {
                kind: pixel_average_precision((mask == index + 1, found[index]) for mask, found in pairs)
                for index, kind in enumerate(LESIONS)
            }
            for source, pairs in sources.items()
        }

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
