"""Predict one task with a paper's whole network, which takes a pass for each draw."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.imaging.paper_preprocessing import PREPARE
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.inference.runtimes.precision import without_tf32
from posterior_pole.inference.runtimes.runtime import choose_device
from posterior_pole.inference.saliency.targets import Target
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.card import Card, NetworkCard
from posterior_pole.models.paper_layers import drawing
from posterior_pole.models.paper_networks import Network, build_network
from posterior_pole.options import Device, MapMethod, Method

AT_ONCE, MAP_DRAWS = 20, 10
CATARACT_PAPER_LEVEL = 0.975


def cataract_level(card: Card) -> float:
    """Return the level of cataract's credible interval. The cataract paper's networks use that paper's."""
    return CATARACT_PAPER_LEVEL if card.own_tasks == ("cataract",) else CREDIBLE_LEVEL


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager[object]:
    """Return a context that computes in bfloat16, where the hardware has it."""
    native = (
        torch.cuda.is_bf16_supported(False)
        if device.type == "cuda"
        else torch.cpu.get_capabilities().get("avx512_bf16")
    )
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and bool(native))


def as_batch(pictures: Tensor) -> Tensor:
    """Turn `(n, side, side, 3)` bytes into `(n, 3, side, side)` floats from 0 to 1."""
    return pictures.permute(0, 3, 1, 2).float() / 255


class NetworkPredictor:
    """Batch norm stays frozen, and every photograph meets the same draws. See `Predictor`."""

    needs_pixels = True

    def __init__(
        self, card: NetworkCard, network: Network, draws: int, device: Device = "cpu", half: bool = True
    ) -> None:
        self.task, self._device = card.recipe.task, choose_device(device)
        self._network, self._half = network.to(self._device).eval(), half
        self._draws = 1 if card.recipe.method is Method.DETERMINISTIC else draws

    @classmethod
    def of(
        cls, card: NetworkCard, weights: Mapping[str, Tensor], draws: int, device: Device, half: bool
    ) -> NetworkPredictor:
        network = build_network(card)
        network.load_state_dict(weights)
        return cls(card, network.requires_grad_(False), draws, device, half)

    def draws(self, features: Tensor, pixels: Pixels | None) -> Floats:
        return self.of_prepared(self._prepared(pixels))

    def saliency(self, embedding: Embedding, target: Target, method: MapMethod) -> NDArray[np.float32]:
        maps = self.maps_by_draw(embedding.pixels, target, method)
        mean = maps.mean(axis=0)
        return np.asarray(mean * maps.max(axis=(1, 2)).mean() / max(float(mean.max()), 1e-12))

    def saliency_by_draw(self, embedding: Embedding, target: Target) -> NDArray[np.float32]:
        return self.maps_by_draw(embedding.pixels, target, "hirescam")

    def of_prepared(self, prepared: Pixels) -> Floats:
        """Return `(draws, classes)` for a picture that already has the paper's preprocessing."""
        with torch.no_grad(), self._drawing():
            logits = [self._network.logits(maps) for maps in self._maps(prepared, self._draws)]
        return torch.cat(logits).double().softmax(1).cpu().numpy()

    def maps_by_draw(self, framed: Pixels | None, target: Target, method: MapMethod) -> NDArray[np.float32]:
        """Return `(draws, cells, cells)`, each map peaking at its draw's probability."""
        from posterior_pole.inference.saliency.gradcam import maps_of

        with self._drawing():
            with torch.no_grad():
                (maps,) = self._maps(self._prepared(framed), min(self._draws, MAP_DRAWS))
            return maps_of(
                maps, lambda cells: self._network.logits(cells).log_softmax(1)[:, None], target, method
            )

    def _prepared(self, framed: Pixels | None) -> Pixels:
        if framed is None:
            raise ModelError(
                "A paper's network needs the photographs themselves, and only their features are at hand. "
                "Choose another model, or run `posterior-pole grade` or `evaluate --keep` with it."
            )
        return PREPARE[self.task](framed)

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        precision = without_tf32() if self._device.type == "cuda" and not self._half else nullcontext()
        with precision, drawing(torch.Generator(self._device).manual_seed(0)):
            yield

    def _maps(self, prepared: Pixels, draws: int) -> list[Tensor]:
        picture = as_batch(torch.tensor(prepared[None], device=self._device))
        with mixed_precision(self._device, self._half):
            sizes = [min(AT_ONCE, draws - done) for done in range(0, draws, AT_ONCE)]
            return [self._network.maps(picture.expand(size, -1, -1, -1)).float() for size in sizes]
