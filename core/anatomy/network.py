"""A small network on a shrunken frame, in which each cell of a grid votes for the disc and the fovea.

Positions are `(x, y)`, from -1 to 1 across the frame. A vote may lie outside it.
"""

import math
from dataclasses import dataclass
from typing import Self, cast

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

SIDE = 112
DISC, FOVEA = 0, 1
DISCS_APART = 2.5
"""The fovea lies about this many disc diameters from the centre of the disc."""
LIT_FROM = 10
"""A pixel belongs to the field if one of its channels reaches this grey level."""
_SAME_PLACE = 0.15
_LEAST_SCALE = 0.003


@dataclass(frozen=True, eq=False)
class Votes:
    """Each landmark's position is a mixture (Bishop 1994) of densities that fall as exp(-distance / scale).

    Shapes start with `(pictures, landmarks, cells)`, but for the last two, which have one number a picture.
    """

    log_weights: Tensor
    positions: Tensor
    scales: Tensor
    right_eye: Tensor
    """These are the log odds of a right eye."""
    log_span: Tensor
    """This is the logarithm of the distance from the disc to the fovea, even if one of them is not seen."""

    def centres(self) -> Tensor:
        """Return `(pictures, landmarks, 2)`: the mean of the votes where most of the weight has gathered."""
        apart = (self.positions.unsqueeze(2) - self.positions.unsqueeze(3)).square().sum(-1)
        neighbours = (apart < _SAME_PLACE**2) * self.log_weights.exp().unsqueeze(2)
        densest = neighbours.sum(-1, keepdim=True).argmax(2, keepdim=True)
        weights = neighbours.take_along_dim(densest, 2)
        return (weights @ self.positions / weights.sum(-1, keepdim=True)).squeeze(2)

    def log_densities(self, points: Tensor) -> Tensor:
        """Return each vote's log density at its landmark's point in `(pictures, landmarks, 2)`."""
        distance: Tensor = (self.positions - points.unsqueeze(2)).norm(dim=-1)
        return -distance / self.scales - 2 * self.scales.log() - math.log(2 * math.pi)


def cell_centres(cells_across: int, device: torch.device) -> Tensor:
    """Return `(cells, 2)`, row by row."""
    steps = (2 * torch.arange(cells_across, device=device) + 1) / cells_across - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1).flatten(0, 1)


class VotingHead(nn.Module):
    """It lets each cell of a feature map see the whole picture, and then vote."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.context = nn.Sequential(_Residual(width, dilation=1), _Residual(width, dilation=2))
        self.vote = nn.Conv2d(width, 2 * 4 + 2, 1)
        nn.init.normal_(self.vote.weight, std=0.002)

    def forward(self, features: Tensor) -> Votes:
        features = self.context(features)
        with torch.autocast(features.device.type, enabled=False):  # Half precision would round positions.
            outputs = self.vote(features.float()).flatten(2)
        votes = outputs[:, :8].unflatten(1, (2, 4)).transpose(2, 3)
        return Votes(
            log_weights=votes[..., 0].log_softmax(-1),
            positions=cell_centres(features.shape[-1], features.device) + votes[..., 1:3] / 2,
            scales=_LEAST_SCALE + (votes[..., 3] - 2).clamp(max=1).exp(),
            right_eye=4 * outputs[:, 8].mean(-1),
            log_span=outputs[:, 9].mean(-1),
        )


class AnatomyNetwork(nn.Module):
    """It maps RGB in grey levels, `(pictures, 3, SIDE, SIDE)`, to votes from a grid of 7 by 7."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            convolution(4, 16, stride=2),
            convolution(16, 32, stride=2),
            convolution(32, 32),
            convolution(32, 64, stride=2),
            convolution(64, 64),
            convolution(64, 96, stride=2),
        )
        self.head = VotingHead(96)

    def streamlined(self) -> Self:
        """Freeze the network, and fold each normalisation into its convolution, which is quicker."""
        for layers in list(self.eval().modules()):
            if isinstance(layers, nn.Sequential) and isinstance(layers[0], nn.Conv2d):
                fused = fuse_conv_bn_eval(layers[0], cast(nn.BatchNorm2d, layers.pop(1)))
                fused.weight.data = fused.weight.data.contiguous(memory_format=torch.channels_last)
                layers[0] = fused
        return self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> Votes:
        votes: Votes = self.head(self.features(_standardised(pictures)))
        return votes


def _standardised(pictures: Tensor) -> Tensor:
    """Take away the field's own colour and contrast, and add its outline as a fourth channel."""
    pictures = pictures.contiguous()  # Sums over a plane are far quicker so.
    lit = (pictures.amax(1, keepdim=True) >= LIT_FROM).float()
    area = lit.sum((2, 3), keepdim=True).clamp(min=1)
    centred = (pictures - (pictures * lit).sum((2, 3), keepdim=True) / area) * lit
    deviation = (centred.square().sum((2, 3), keepdim=True) / area).sqrt()
    return torch.cat([centred / (deviation + 4), lit], 1).contiguous(memory_format=torch.channels_last)


def convolution(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(convolution(width, width, dilation=dilation), convolution(width, width))

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = features + self.layers(features)
        return summed
