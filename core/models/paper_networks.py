"""These are the papers' own networks. Each takes prepared pictures `(n, 3, side, side)` from 0 to 1."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from posterior_pole.models.card import NetworkCard
from posterior_pole.models.paper_layers import Variational, drop_out_after
from posterior_pole.models.priors import NormalPrior, Prior, SpikeAndSlabPrior
from posterior_pole.options import Recipe
from posterior_pole.terms import GRADES

DENSENET_PRIOR, FIRST_SCALE = 0.01, 0.001
CATARACT_SPIKE_AND_SLAB = SpikeAndSlabPrior(1, 10)
CATARACT_PRIORS: dict[str, Prior] = {"normal": NormalPrior(1), "spike-and-slab": CATARACT_SPIKE_AND_SLAB}
FIRST_GAIN = 10
"""The cataract network's first filters start this much larger than usual, and its four blocks undo that.

A filter sums 768 inputs that are never negative, so at the usual size a few of Adam's steps silence it.
"""


class Network(nn.Module, ABC):
    @abstractmethod
    def maps(self, pictures: Tensor) -> Tensor:
        """Run the network as far as the feature maps that Grad-CAM looks at."""

    @abstractmethod
    def logits(self, maps: Tensor) -> Tensor: ...

    def forward(self, pictures: Tensor) -> Tensor:
        return self.logits(self.maps(pictures))


class DenseNet(Network):
    """This is torchvision's DenseNet-121, and its weights have the same names."""

    def __init__(self, card: NetworkCard, start: Mapping[str, Tensor]) -> None:
        from torchvision.models import densenet121  # It is slow to import.

        from posterior_pole.models.trunk_layers import IMAGENET_DEVIATION, IMAGENET_MEAN

        super().__init__()
        for name, rgb in (("mean", IMAGENET_MEAN), ("deviation", IMAGENET_DEVIATION)):
            self.register_buffer(name, torch.tensor(rgb)[:, None, None], persistent=False)
        plain = densenet121(num_classes=len(GRADES))
        own = plain.state_dict()
        plain.load_state_dict(
            {k: v for k, v in start.items() if k in own and v.shape == own[k].shape}, strict=False
        )
        self.features, self.classifier = plain.features, plain.classifier
        for name, layer in list(self.features.named_modules()):
            if card.recipe is Recipe.DENSENET_MC_DROPOUT and name.endswith("conv2"):
                drop_out_after(layer, card.dropout)
            elif card.recipe is Recipe.DENSENET_MFVI and isinstance(layer, nn.Conv2d):
                self.features.set_submodule(
                    name, Variational(layer, NormalPrior(DENSENET_PRIOR), FIRST_SCALE, True)
                )
        if card.recipe is Recipe.DENSENET_MFVI:
            self.classifier = Variational(self.classifier, NormalPrior(1), FIRST_SCALE)

    def maps(self, pictures: Tensor) -> Tensor:
        mean, deviation = self.get_buffer("mean"), self.get_buffer("deviation")
        found: Tensor = self.features(
            ((pictures - mean) / deviation).contiguous(memory_format=torch.channels_last)
        )
        return found.relu()

    def logits(self, maps: Tensor) -> Tensor:
        found: Tensor = self.classifier(maps.mean((2, 3)))
        return found


class CataractNet(Network):
    """It has eight filters of size 16, then blocks of 32, 32, 64 and 64, each pooled."""

    def __init__(self, card: NetworkCard) -> None:
        super().__init__()

        def bayesian(layer: nn.Conv2d | nn.Linear) -> nn.Module:
            return (
                Variational(layer, CATARACT_PRIORS[card.prior], FIRST_SCALE)
                if card.recipe is Recipe.CATARACT_BCNN
                else layer
            )

        def block(before: int, after: int) -> list[nn.Module]:
            convolution = _started(nn.Conv2d(before, after, 3, padding=1), FIRST_GAIN ** (-1 / 4))
            return [nn.MaxPool2d(2), convolution, nn.ReLU()]

        self.early = nn.Sequential(
            bayesian(_first_filters()), nn.ReLU(), *block(8, 32), *block(32, 32), *block(32, 64)
        )
        self.late = nn.Sequential(*block(64, 64), nn.MaxPool2d(2), nn.Flatten(), bayesian(nn.Linear(64, 2)))

    def maps(self, pictures: Tensor) -> Tensor:
        found: Tensor = self.early[1:](self.early[0](pictures).contiguous(memory_format=torch.channels_last))
        return found

    def logits(self, maps: Tensor) -> Tensor:
        found: Tensor = self.late(maps)
        return found

    @torch.no_grad()
    def rescale(self, sharpness: float, offset: Tensor) -> None:
        """Turn every draw's logits into `logits * sharpness + offset`."""
        last = self.late[-1]
        if isinstance(last, Variational):
            last.widen(sharpness)
            last = last.layer
        last.get_parameter("weight").mul_(sharpness)
        bias = last.get_parameter("bias")
        bias.mul_(sharpness).add_(offset.to(bias.device))


def _first_filters() -> nn.Conv2d:
    """Each filter starts blind to flat colour, which would otherwise switch it off in every picture."""
    filters = _started(nn.Conv2d(3, 8, 16), FIRST_GAIN)
    filters.weight.data -= filters.weight.data.mean((2, 3), keepdim=True)
    return filters


def _started(layer: nn.Conv2d, gain: float) -> nn.Conv2d:
    """Start a layer from a multiple of the weights of He and others (2015), with no bias."""
    nn.init.kaiming_normal_(layer.weight).data.mul_(gain)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer


def build_network(card: NetworkCard, start: Mapping[str, Tensor] | None = None, seed: int = 0) -> Network:
    """Build a paper's network. A DenseNet starts from whichever of `start`'s tensors fit it."""
    with torch.random.fork_rng([]):  # PyTorch's layers take their first weights from the global generator.
        torch.default_generator.manual_seed(seed)
        return CataractNet(card) if card.recipe.task == "cataract" else DenseNet(card, start or {})
