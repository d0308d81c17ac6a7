"""Where the draws disagree. The grad-cam package would need a pass per draw; this takes one for all."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.inference.head_predictor import HeadPredictor
from posterior_pole.inference.saliency.targets import Target
from posterior_pole.models.pooling import pool

FULL_DEVIATION = 0.25
"""About that of draws spread evenly from no evidence to the strongest."""


def maps_by_draw(feature_map: Tensor, predictor: HeadPredictor, target: Target) -> NDArray[np.float32]:
    """Each draw's HiResCAM map, `(draws, cells, cells)`, which peaks at that draw's probability."""
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        cells = feature_map.float().clone().requires_grad_()
        features = pool(cells)
        copies = features.expand(predictor.draws(target.task), -1)
        log_probabilities = predictor.paired_log_probabilities(copies, target.task)
        (weights,) = torch.autograd.grad(target(log_probabilities), copies, retain_graph=True)
        (slopes,) = torch.autograd.grad(features.sum(), cells)  # A feature depends on its own channel alone.
        maps = (weights @ (slopes * cells).flatten(1)).relu()
        maps = maps - maps.amin(1, keepdim=True)
        maps = maps / maps.amax(1, keepdim=True).clamp(min=1e-30)
        maps = maps * target.probabilities(log_probabilities)[:, None]
        return maps.detach().reshape(-1, *cells.shape[1:]).float().numpy()
