"""Where the evidence lies, by the grad-cam package. Importing it is slow."""

import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_grad_cam import GradCAM, HiResCAM
from torch import Tensor, nn

from posterior_pole.inference.predictor import Predictor
from posterior_pole.inference.targets import Target
from posterior_pole.models.pooling import pool
from posterior_pole.options import MapMethod

METHODS = {"hirescam": HiResCAM, "gradcam": GradCAM}


class _Tail(nn.Module):
    """The network from the feature map on. The package's hooks are not thread-safe: one per call."""

    def __init__(self, predictor: Predictor, task: str) -> None:
        super().__init__()
        self.tap = nn.Identity()
        self.anchor = nn.Parameter(torch.empty(0))  # The package asks a parameter for the device.
        self._predictor = predictor
        self._task = task

    def forward(self, maps: Tensor) -> Tensor:
        return self._predictor.log_probabilities(pool(self.tap(maps)), self._task)


def evidence_map(
    feature_map: Tensor, predictor: Predictor, target: Target, method: MapMethod
) -> NDArray[np.float32]:
    """A value per cell of the feature map, which peaks at the target's probability.

    The package scales every map to 0-1, which would paint hot spots on a healthy eye.
    """
    if method not in METHODS:
        raise ValueError(f"method is {method!r}; choose {' or '.join(METHODS)}")
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        tail = _Tail(predictor, target.task)
        with METHODS[method](tail, [tail.tap]) as cam:
            shape = cam(feature_map[None].float().clone().requires_grad_(), [target])[0]
            return np.asarray(shape * target.probabilities(cam.outputs[0]).mean().item(), np.float32)
