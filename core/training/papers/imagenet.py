"""Load the weights that a network starts from."""

import os
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.models.weights import WeightsFile

FILE = "model.safetensors"


@dataclass(frozen=True)
class Pretrained:
    label: str
    on_hub: str
    last_layer: str
    """A file that has this layer is taken to hold this network."""


DENSENET = Pretrained(
    "DenseNet-121", "timm/densenet121.tv_in1k", "features.denseblock4.denselayer16.conv2.weight"
)
RESNET = Pretrained("ResNet-18", "timm/resnet18.tv_in1k", "layer3.1.conv2.weight")


def starting_weights(start: Path | None, network: Pretrained = DENSENET) -> dict[str, Tensor]:
    """Read a file, or `FILE` in a folder. With neither, download ImageNet's weights from Hugging Face."""
    file = _download(network.on_hub) if start is None else start / FILE if start.is_dir() else start
    tensors = WeightsFile.read(file).tensors()
    if network.last_layer not in tensors:
        raise ModelError(
            f"{file}: it is not a {network.label} with torchvision's names; give the {FILE} of "
            f"{network.on_hub}"
        )
    return tensors


def _download(name: str) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, FILE))
    except Exception as error:  # The hub also raises the errors of whichever HTTP library it uses.
        raise ModelError(
            f"{name}: it cannot be downloaded ({type(error).__name__}); connect once, or give its "
            "folder as --start"
        ) from None
