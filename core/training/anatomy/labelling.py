"""Let the network label the pictures that nobody marked."""

import torch
from torch import Tensor, nn

from posterior_pole.anatomy.network import SIDE
from posterior_pole.training.anatomy.augmentation import viewed
from posterior_pole.training.anatomy.examples import Examples, is_right_eye, span_of
from posterior_pole.training.anatomy.fitting import vote

AGREEMENT = 0.15
"""A label is kept if every view puts both landmarks within this share of their span of it."""
_VIEWS = (
    ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0)),
    ((-1.0, 0.0, 0.0), (0.0, 1.0, 0.0)),
    ((1.08, -0.16, 0.12), (0.16, 1.08, -0.1)),
    ((-1.08, -0.16, -0.12), (-0.16, 1.08, 0.1)),
)


def model_labelled(network: nn.Module, examples: Examples, batch: int) -> Examples:
    """Add the network's landmarks to each picture that has none, if its views agree on them.

    A picture whose stated eye contradicts them loses both labels, since either may be the wrong one.
    """
    by_view = torch.cat(
        [_by_view(network, examples[first : first + batch]) for first in range(0, len(examples), batch)], 1
    )
    landmarks = by_view.mean(0)
    agreed = (by_view - landmarks).norm(dim=-1).amax((0, 2)) < AGREEMENT * span_of(landmarks)
    contradicted = agreed & (examples.right_eye == 1 - is_right_eye(landmarks).float())
    landmarks[~agreed | contradicted] = torch.nan
    return Examples(
        examples.pictures,
        torch.where(examples.located.view(-1, 1, 1), examples.landmarks, landmarks),
        examples.right_eye.masked_fill(contradicted, torch.nan),
    )


@torch.no_grad()
def _by_view(network: nn.Module, examples: Examples) -> Tensor:
    found = []
    for view in torch.tensor(_VIEWS, device=examples.pictures.device):
        pictures = viewed(examples, view.expand(len(examples), 2, 3), SIDE).pictures
        found.append(vote(network, pictures).centres() @ view[:, :2].T + view[:, 2])
    return torch.stack(found)
