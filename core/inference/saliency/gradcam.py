"""Make saliency maps with the grad-cam package. Importing this module is slow."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from pytorch_grad_cam import GradCAM, HiResCAM
from torch import Tensor, nn

from posterior_pole.inference.saliency.targets import Target
from posterior_pole.options import MapMethod

METHODS = {"hirescam": HiResCAM, "gradcam": GradCAM}

Rest = Callable[[Tensor], Tensor]
"""This maps feature maps `(n, channels, cells, cells)` to log probabilities `(n, draws, classes)`."""


class _Tail(nn.Module):
    """This is the network after the feature map. Each call makes one, as hooks are not thread-safe."""

    def __init__(self, rest: Rest, device: torch.device) -> None:
        super().__init__()
        self.tap = nn.Identity()
        self.anchor = nn.Parameter(
            torch.empty(0, device=device)
        )  # The package asks a parameter for the device.
        self._rest = rest

    def forward(self, maps: Tensor) -> Tensor:
        return self._rest(self.tap(maps))


def maps_of(feature_maps: Tensor, rest: Rest, target: Target, method: MapMethod) -> NDArray[np.float32]:
    """Return a value per cell of each feature map, which peaks at the target's probability.

    The package scales every map to 0-1, which would paint hot spots on a healthy eye.
    """
    if method not in METHODS:
        raise ValueError(f"method is {method!r}; choose {' or '.join(METHODS)}")
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        tail = _Tail(rest, feature_maps.device)
        with METHODS[method](tail, [tail.tap]) as cam:
            shapes = cam(feature_maps.float().clone().requires_grad_(), [target] * len(feature_maps))
            peaks = np.array([target.probabilities(output).mean().item() for output in cam.outputs])
            return np.asarray(shapes * peaks[:, None, None], np.float32)
