"""Pool the trunk's feature map into one vector of features."""

from torch import Tensor

FEATURES = 1024


def pool(maps: Tensor) -> Tensor:
    """Take the generalised mean with p = 3 (Radenović and others 2018) over the last two axes, in fp32."""
    return maps.float().clamp(min=1e-6).pow(3).mean((-2, -1)).pow(1 / 3)
