"""A model has one predictor for each task, which is a Bayesian head or a paper's whole network."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.head_predictor import HeadPredictor
from posterior_pole.inference.saliency.targets import Target
from posterior_pole.inference.summaries import deciding_scores
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.card import GRADE, Task
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import Head
from posterior_pole.options import DEFAULT_DRAWS, MapMethod
from posterior_pole.terms import FINDINGS


class Predictor(Protocol):
    """This gives the posterior of one task, and maps that explain it. Threads may share it."""

    needs_pixels: bool

    def draws(self, features: Tensor, pixels: Pixels | None) -> Floats:
        """Return class probabilities under each draw of the weights: `(..., draws, classes)`."""

    def saliency(self, embedding: Embedding, target: Target, method: MapMethod) -> NDArray[np.float32]:
        """Return a map, `(cells, cells)`, that peaks at the target's probability."""

    def saliency_by_draw(self, embedding: Embedding, target: Target) -> NDArray[np.float32]:
        """Return each draw's HiResCAM map, `(draws, cells, cells)`, peaking at its probability."""


@dataclass(frozen=True, eq=False)
class Prediction:
    """This holds the draws for one photograph, or for many along a first axis."""

    grades: Floats
    """The shape is `(..., draws, grades)`."""
    findings: Mapping[str, Floats]
    """The shape of each is `(..., draws)`."""
    unfamiliarity: Floats

    def scores(self) -> dict[str, Floats]:
        return deciding_scores(self.grades, self.findings, self.unfamiliarity)


@dataclass(frozen=True, eq=False)
class ModelPredictor:
    """This answers all of a model's tasks by one method."""

    space: FeatureSpace
    by_task: Mapping[str, Predictor]

    @classmethod
    def of_heads(
        cls,
        space: FeatureSpace,
        heads: Mapping[str, Head],
        tasks: Mapping[str, Task],
        draws: int = DEFAULT_DRAWS,
    ) -> Self:
        return cls(
            space, {name: HeadPredictor(space, heads[name], task.seed, draws) for name, task in tasks.items()}
        )

    def replacing(self, task: str, predictor: Predictor) -> "ModelPredictor":
        return ModelPredictor(self.space, {**self.by_task, task: predictor})

    def for_task(self, task: str) -> Predictor:
        if task not in self.by_task:
            raise ModelError(f"This model does not look for {FINDINGS[task].lower()}; choose another map.")
        return self.by_task[task]

    @property
    def needs_pixels(self) -> bool:
        return any(predictor.needs_pixels for predictor in self.by_task.values())

    def pixel_draws(self, embedding: Embedding) -> dict[str, Floats]:
        """Return the draws of the tasks that need the picture, so that it need not be kept."""
        return {
            task: predictor.draws(embedding.features, embedding.pixels)
            for task, predictor in self.by_task.items()
            if predictor.needs_pixels
        }

    def __call__(self, features: Tensor, pixel_draws: Mapping[str, Floats]) -> Prediction:
        draws = {
            task: pixel_draws[task]
            if predictor.needs_pixels and task in pixel_draws
            else predictor.draws(features, None)
            for task, predictor in self.by_task.items()
        }
        grades = draws.pop(GRADE)
        findings = {name: np.ascontiguousarray(both[..., 1]) for name, both in draws.items()}
        return Prediction(grades, findings, np.asarray(self.space.unfamiliarity(features), float))
