"""Read the fine-tuned network from which a model is built, and state its terms of use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.models.card import GRADE, TRUNK
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.pooling import FEATURES
from posterior_pole.models.trunk import Trunk
from posterior_pole.models.weights import WeightsFile
from posterior_pole.terms import FINDINGS, GRADES, NOTICE

DESCRIPTION = (
    "A DenseNet-121 trunk with Bayesian linear heads, for screening 30 to 50 degree colour fundus "
    "photographs for diabetic retinopathy and cataract under an ophthalmologist's review."
)
TERMS = f"{NOTICE} The training data's terms allow non-commercial research only."
CREDITS = [
    "APTOS 2019 (Aravind Eye Hospital)",
    "ODIR-5K (Peking University and Shanggong Medical)",
    "DeepDRiD (ISBI 2020)",
    "EyePACS (Kaggle 2015), with quality labels from EyeQ",
    "IDRiD (Porwal and others; CC BY 4.0)",
]
SCORES_CREDIT = "CSDI (Xie and others 2025; non-commercial use)"


@dataclass(frozen=True, eq=False)
class Backbone:
    trunk: WeightsFile
    layers: dict[str, tuple[Tensor, Tensor]]
    """This holds the backbone's own weight and bias for each task."""

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors = WeightsFile.read(path).tensors()
        expected = {name: tuple(tensor.shape) for name, tensor in Trunk().state_dict().items()}
        trunk_names = list(expected)
        for layer, outputs in (("grade", len(GRADES)), ("flags", len(FINDINGS))):
            expected |= {f"{layer}.weight": (outputs, FEATURES), f"{layer}.bias": (outputs,)}
        for name, shape in expected.items():
            if name not in tensors or tensors[name].shape != shape:
                raise ModelError(
                    f"{path}: it has no {name} of shape {shape}; give a DenseNet-121 backbone "
                    "with `features`, `grade` and `flags` layers"
                )
        weight, bias = tensors["flags.weight"].float(), tensors["flags.bias"].float()
        layers = {GRADE: (tensors["grade.weight"].float(), tensors["grade.bias"].float())}
        layers |= {finding: (weight[[row]], bias[[row]]) for row, finding in enumerate(FINDINGS)}
        return cls(WeightsFile.holding(TRUNK, {name: tensors[name] for name in trunk_names}), layers)

    def layer_on(self, space: FeatureSpace, task: str) -> tuple[Tensor, Tensor]:
        """Return the task's weight and bias for features that are standardised."""
        weight, bias = self.layers[task]
        return weight * space.deviation, bias + weight @ space.mean
