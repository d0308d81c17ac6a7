"""What a user would write without Posterior Pole. Run as a script, this grades a folder with no uncertainty.

The weights are random, which changes no timing.
"""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms
from torchvision.models import densenet121

PASSES = 50
PREPARE = transforms.Compose(
    [transforms.Resize((448, 448)), transforms.ToTensor(), transforms.Normalize([0.45] * 3, [0.225] * 3)]
)


def network() -> torch.nn.Module:
    return densenet121(num_classes=5).eval()


def mc_dropout_passes() -> dict[str, Callable[[], object]]:
    """A plain loop and, if it is installed, torch-uncertainty."""
    model, picture = network(), torch.rand(1, 3, 224, 224)
    model.classifier = torch.nn.Sequential(torch.nn.Dropout(0.3), model.classifier)
    ways = {"a plain loop": torch.no_grad()(lambda: [model(picture) for _ in range(PASSES)])}
    if find_spec("torch_uncertainty"):
        from torch_uncertainty.methods import mc_dropout

        wrapped = mc_dropout(model, PASSES).eval()
        ways["torch-uncertainty"] = torch.no_grad()(lambda: wrapped(picture))
    return ways


def whole_network_maps() -> Callable[[], object]:
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    model, picture = network(), torch.rand(1, 3, 448, 448)
    cam = GradCAM(model, [model.features.denseblock4])
    return lambda: [cam(picture, [ClassifierOutputTarget(grade)]) for grade in range(5)]


if __name__ == "__main__":
    plain = network()
    with torch.no_grad():
        for file in sorted(Path(sys.argv[1]).iterdir()):
            print(file, plain(PREPARE(Image.open(file).convert("RGB"))[None]).argmax().item())
