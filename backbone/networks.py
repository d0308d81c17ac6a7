"""Define the backbone and its teachers, each of which is a trunk with two linear layers on top."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torchvision.models import densenet121

from posterior_pole.models.pooling import FEATURES, pool
from posterior_pole.models.trunk_layers import IMAGENET_DEVIATION, IMAGENET_MEAN
from posterior_pole.terms import FINDINGS, GRADES
from posterior_pole.training.papers.imagenet import starting_weights

PEAK_RATES = {"densenet": 4e-4, "convnext": 2e-4, "dino": 6e-5}
TEACHERS = {"convnext": "convnext_tiny.fb_in22k", "dino": "vit_small_patch14_dinov2.lvd142m"}


class Net(nn.Module):
    def __init__(self, kind: str, side: int, pretrained: bool, imagenet: Path | None = None) -> None:
        super().__init__()
        self.kind, self.width = kind, FEATURES if kind == "densenet" else 768
        if kind == "densenet":
            self.features = densenet121().features
            if pretrained:
                self.load_state_dict(starting_weights(imagenet), strict=False)
        else:
            import timm

            options = (
                {"drop_path_rate": 0.2} if kind == "convnext" else {"drop_path_rate": 0.1, "img_size": side}
            )
            self.features = timm.create_model(TEACHERS[kind], pretrained, num_classes=0, **options)
        self.dropout = nn.Dropout(0.3)
        self.grade, self.flags = nn.Linear(self.width, len(GRADES)), nn.Linear(self.width, len(FINDINGS))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the grades' logits, the findings' logits and the features."""
        mean, deviation = (
            pictures.new_tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_DEVIATION)
        )
        pictures = ((pictures - mean) / deviation).contiguous(memory_format=torch.channels_last)
        if self.kind == "dino":
            tokens = self.features.forward_features(pictures).float()
            features = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        else:
            features = (
                pool(self.features(pictures)) if self.kind == "densenet" else self.features(pictures).float()
            )
        dropped = self.dropout(features)
        return self.grade(dropped).float(), self.flags(dropped).float(), features

    def parameter_groups(self, rate: float) -> list[dict]:
        """Give the new layers a higher learning rate, and a transformer's early blocks a lower one."""
        groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
        for name, parameter in self.named_parameters():
            scale = 1.0 if name.startswith("features") else 5.0
            if self.kind == "dino" and scale == 1 and not name.startswith("features.norm"):
                scale = 0.88 ** (11 - (int(name.split(".")[2]) if ".blocks." in name else -1))
            groups.setdefault((scale, parameter.ndim > 1), []).append(parameter)
        return [
            {"params": parameters, "peak": rate * scale, "weight_decay": 0.05 if decays else 0.0}
            for (scale, decays), parameters in groups.items()
        ]
