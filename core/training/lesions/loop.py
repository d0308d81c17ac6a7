"""Fit the lesion network to batches that mix pictures with masks and healthy eyes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from posterior_pole.imaging.framing import Framing
from posterior_pole.inference.runtimes.threads import cores, prefetch
from posterior_pole.models.lesions.network import LesionNetwork
from posterior_pole.training.lesions.augmentation import from_other_cameras, lifted_lesions, with_transplants
from posterior_pole.training.lesions.crops import Crops, Pool, Random
from posterior_pole.training.lesions.pictures import Masked

CROP_SHARE, CROP_COUNTS = 0.175, (4, 1, 1, 2)
"""A crop spans this share of a frame, and a batch has this many from each part of `Batches`."""
COARSE_COPIES = (Framing(448, 85), Framing(640, 80))
CROSS_ENTROPY_WEIGHTS = (40.0, 10.0, 10.0, 20.0)
"""These make the kinds' terms about equal, and a little smaller than their Dice losses."""
RATE = 2e-3
OWN_RATE = 0.3
"""The encoder that starts from ImageNet's weights learns at this share of the rate."""
AVERAGED_STEPS = 300


@dataclass(frozen=True, eq=False)
class Batches:
    """Each part is a pool, the number of crops that it gives to a batch, and whether they are coarse."""

    parts: list[tuple[Pool, int, bool]]
    lesions: Pool
    side: int

    @classmethod
    def of(cls, masked: Sequence[Masked], healthy: Pool, random: Random) -> Self:
        whole = [picture for picture in masked if all(picture.marked)]
        partly = [picture for picture in masked if not all(picture.marked)]
        copies = [(picture, framing) for picture in masked for framing in COARSE_COPIES]
        coarse = list(prefetch(lambda copy: copy[0].coarsened(copy[1]), copies, cores(), 2 * cores()))
        sharp = Pool.of_masked(whole, random)
        pools = sharp, Pool.of_masked(partly, random) if partly else sharp, Pool.of_masked(coarse, random)
        is_coarse = False, False, True, True
        parts = list(zip((*pools, healthy), CROP_COUNTS, is_coarse, strict=True))
        return cls(parts, lifted_lesions(sharp), 32 * max(2, round(CROP_SHARE * len(masked[0].pixels) / 32)))

    def draw(self, random: Random) -> Crops:
        share = self.side / self.lesions.pixels.shape[-1]
        crops = Crops.joined([pool.crops(count, self.side, share, random) for pool, count, _ in self.parts])
        coarse = torch.cat([crops.pixels.new_full((count, 1, 1, 1), flag) for _, count, flag in self.parts])
        lesions = self.lesions.crops(len(coarse), self.side, share, random)
        crops = with_transplants(crops, lesions, coarse, random)
        return Crops(from_other_cameras(crops.pixels, random), crops.masks, crops.weights)


def fit(network: LesionNetwork, batches: Batches, progress: Iterable[float], random: Random) -> int:
    """Take a step for each share of `progress`, and return how many that was.

    The network is left with the moving average of its weights.
    """
    network.to(random.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    own = list(network.own.parameters()) if network.own else []
    rest = [value for name, value in network.named_parameters() if not name.startswith(("own.", "trunk."))]
    optimiser = torch.optim.AdamW([{"params": rest}, {"params": own}], weight_decay=0.05, fused=True)
    current = [value for value in network.learnt().values() if value.is_floating_point()]
    average = [value.clone() for value in current]
    weights = torch.tensor(CROSS_ENTROPY_WEIGHTS, device=random.device)
    network.train()
    step = 0
    for step, done in enumerate(progress, 1):
        now = RATE * min(1, step / 60) * (0.02 + 0.49 * (1 + math.cos(math.pi * done)))
        for group, share in zip(optimiser.param_groups, (1, OWN_RATE), strict=True):
            group["lr"] = share * now
        crops = batches.draw(random)
        with torch.autocast(random.device.type, torch.bfloat16, enabled=has_bf16(random.device)):
            logits = network.logits(crops.pixels.contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        torch.autograd.backward(loss(logits, crops, weights))
        torch.nn.utils.clip_grad_norm_(rest + own, 2.0)
        optimiser.step()
        torch._foreach_lerp_(average, current, max(1 / AVERAGED_STEPS, 8 / (step + 7)))
    torch._foreach_copy_(current, average)
    network.eval()
    return step


def has_bf16(device: torch.device) -> bool:
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def loss(logits: Tensor, crops: Crops, weights: Tensor) -> Tensor:
    """Return cross-entropy plus the Dice loss of the whole batch (Milletari and others 2016), over kinds."""

    def total(values: Tensor) -> Tensor:
        return (values.mean((2, 3)) * crops.weights).mean(0)

    entropy = total(functional.binary_cross_entropy_with_logits(logits, crops.masks, reduction="none"))
    probabilities, smoothing = logits.sigmoid(), 1e-4
    overlap = 2 * total(probabilities * crops.masks) + smoothing
    dice = overlap / (total(probabilities.square() + crops.masks.square()) + smoothing)
    return (weights * entropy + 1 - dice).mean()
