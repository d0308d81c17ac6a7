"""Make a map for each draw of a head in one pass. The grad-cam package would need a pass for each."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.inference.saliency.targets import Target
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import Classifiers, log_probabilities
from posterior_pole.models.pooling import pool

FULL_DEVIATION = 0.25
"""A map of disagreement is at full strength from this standard deviation, about that of U(0, 1)."""


def maps_by_draw(
    feature_map: Tensor, space: FeatureSpace, classifiers: Classifiers, target: Target
) -> NDArray[np.float32]:
    """Return each draw's HiResCAM map, `(draws, cells, cells)`, which peaks at that draw's probability."""
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        cells = feature_map.float().clone().requires_grad_()
        features = pool(cells)
        copies = features.expand(len(classifiers.weight), -1)
        by_draw = log_probabilities(classifiers.paired_logits(space.standardise(copies)).double())
        (weights,) = torch.autograd.grad(target(by_draw), copies, retain_graph=True)
        (slopes,) = torch.autograd.grad(features.sum(), cells)  # A feature depends on its own channel alone.
        maps = (weights @ (slopes * cells).flatten(1)).relu()
        maps = maps - maps.amin(1, keepdim=True)
        maps = maps / maps.amax(1, keepdim=True).clamp(min=1e-30)
        maps = maps * target.probabilities(by_draw)[:, None]
        return maps.detach().reshape(-1, *cells.shape[1:]).float().numpy()
