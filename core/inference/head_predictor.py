"""From a photograph's features to its posteriors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from posterior_pole.inference.summaries import deciding_scores
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import GRADE, Head, log_probabilities
from posterior_pole.options import DEFAULT_DRAWS, MAX_DRAWS
from posterior_pole.terms import FINDINGS


@dataclass(frozen=True, eq=False)
class Prediction:
    """Of one photograph, or of many along a first axis."""

    grades: Floats
    """`(..., draws, grades)`"""
    findings: Mapping[str, Floats]
    """`(..., draws)` each."""
    unfamiliarity: Floats

    def with_draws(self, task: str, draws: Floats) -> "Prediction":
        """With `(..., draws, classes)` from elsewhere for one task."""
        if task == GRADE:
            return replace(self, grades=draws)
        return replace(self, findings={**self.findings, task: draws[..., 1]})

    def scores(self) -> dict[str, Floats]:
        return deciding_scores(self.grades, self.findings, self.unfamiliarity)


def require_draws(draws: int) -> None:
    if not 2 <= draws <= MAX_DRAWS:
        raise ValueError(f"draws is {draws}; give a number from 2 to {MAX_DRAWS}")


class HeadPredictor:
    """One method's heads, drawn once. It never changes, so threads may share it."""

    def __init__(self, space: FeatureSpace, heads: Mapping[str, Head], draws: int = DEFAULT_DRAWS) -> None:
        require_draws(draws)
        self._space = space
        self._classifiers = {task: head.draw(draws, task) for task, head in heads.items()}

    def log_probabilities(self, features: Tensor, task: str) -> Tensor:
        """`(..., features)` to `(..., draws, classes)`, differentiably."""
        return log_probabilities(self._classifiers[task].logits(self._space.standardise(features)).double())

    def draws(self, task: str) -> int:
        return len(self._classifiers[task].weight)

    def paired_log_probabilities(self, features: Tensor, task: str) -> Tensor:
        """`(draws, features)` to `(draws, classes)`: each draw sees its own row."""
        logits = self._classifiers[task].paired_logits(self._space.standardise(features))
        return log_probabilities(logits.double())

    def __call__(self, features: Tensor) -> Prediction:
        standard = self._space.standardise(features)
        logits = {task: one.logits(standard).double() for task, one in self._classifiers.items()}
        findings = {finding: logits[finding][..., 0].sigmoid().numpy() for finding in FINDINGS}
        return Prediction(
            logits[GRADE].softmax(-1).numpy(),
            findings,
            np.asarray(self._space.unfamiliarity(features), float),
        )
