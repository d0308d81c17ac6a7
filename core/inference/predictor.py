"""A model has one predictor for each task, which is a Bayesian head or a paper's whole network."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.head_predictor import DamageAwarePredictor, HeadPredictor
from posterior_pole.inference.saliency.targets import Target
from posterior_pole.inference.summaries import deciding_scores
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import GRADE
from posterior_pole.models.damage import Damage, DamageModel
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import Head
from posterior_pole.models.severity import SeverityModel
from posterior_pole.options import DEFAULT_DRAWS, MapMethod, Method
from posterior_pole.terms import CAUSES, FINDINGS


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
    estimates: Mapping[str, Floats] = field(default_factory=dict)
    """These come from the models of damage and of cataract severity, and are named as columns."""

    def scores(self) -> dict[str, Floats]:
        return deciding_scores(self.grades, self.findings, self.unfamiliarity) | dict(self.estimates)


@dataclass(frozen=True, eq=False)
class ModelPredictor:
    """This answers all of a model's tasks by one method."""

    space: FeatureSpace
    by_task: Mapping[str, Predictor]
    damage: DamageModel | None = None
    severity: SeverityModel | None = None

    @classmethod
    def of(
        cls, model: Model, method: Method, heads: Mapping[str, Head] | None = None, draws: int = DEFAULT_DRAWS
    ) -> Self:
        """Answer with the method's own heads, or with other `heads` that were fitted by that method."""
        space, tasks, heads = model.space, model.card.tasks, heads or model.heads[method]
        by_task = {name: HeadPredictor(space, heads[name], task.seed, draws) for name, task in tasks.items()}
        calibration = model.card.damage.get(method)
        if not (model.damage and calibration):
            return cls(space, by_task, severity=model.severity)
        grade = DamageAwarePredictor(space, heads[GRADE], tasks[GRADE].seed, draws, model.damage, calibration)
        return cls(space, by_task | {GRADE: grade}, model.damage, model.severity)

    def replacing(self, task: str, predictor: Predictor) -> ModelPredictor:
        return replace(self, by_task={**self.by_task, task: predictor})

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
        standardised = self.space.standardise(features)
        damage = self.damage.estimate(standardised) if self.damage else None

        def draws_of(task: str, predictor: Predictor) -> Floats:
            if predictor.needs_pixels and task in pixel_draws:
                return pixel_draws[task]
            if damage and isinstance(predictor, DamageAwarePredictor):
                return predictor.draws_given(standardised, damage)
            return predictor.draws(features, None)

        draws = {task: draws_of(task, predictor) for task, predictor in self.by_task.items()}
        grades = draws.pop(GRADE)
        findings = {name: np.ascontiguousarray(both[..., 1]) for name, both in draws.items()}
        unfamiliarity = np.asarray(self.space.unfamiliarity(features), float)
        return Prediction(grades, findings, unfamiliarity, self._estimates(standardised, damage))

    def _estimates(self, standardised: Tensor, damage: Damage | None) -> dict[str, Floats]:
        found: dict[str, Tensor] = {}
        if damage:
            found["damage"] = damage.scale
            found.update(
                zip((f"p_{cause}" for cause in CAUSES), damage.cause_logits.sigmoid().unbind(-1), strict=True)
            )
        if self.severity:
            found["cataract_score"], found["cataract_score_deviation"] = self.severity.predict(standardised)
        return {name: values.double().numpy() for name, values in found.items()}
