"""Load the weights that a DenseNet starts from."""

import os
from pathlib import Path

from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.models.weights import WeightsFile

HUB_MODEL, FILE = "timm/densenet121.tv_in1k", "model.safetensors"
LAST = "features.denseblock4.denselayer16.conv2.weight"


def starting_weights(start: Path | None) -> dict[str, Tensor]:
    """Read a file, or `FILE` in a folder. With neither, download ImageNet's weights from Hugging Face."""
    file = _download() if start is None else start / FILE if start.is_dir() else start
    tensors = WeightsFile.read(file).tensors()
    if LAST not in tensors:
        raise ModelError(
            f"{file}: it is not a DenseNet-121 with torchvision's names; give the {FILE} of {HUB_MODEL}"
        )
    return tensors


def _download() -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_MODEL, FILE))
    except Exception as error:  # The hub also raises the errors of whichever HTTP library it uses.
        raise ModelError(
            f"{HUB_MODEL}: it cannot be downloaded ({type(error).__name__}); connect once, or give its "
            "folder as --start"
        ) from None
