"""All of grading that follows the trunk: posteriors, the decision and maps."""

import copy
import os
from typing import Self

from posterior_pole.errors import ModelError
from posterior_pole.imaging.heatmap import VIOLET, Heatmap
from posterior_pole.inference.disagreement import disagreement_map
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.inference.predictor import Predictor
from posterior_pole.inference.result import Result
from posterior_pole.inference.scores import evidence_of_one
from posterior_pole.inference.targets import target_named
from posterior_pole.models.bundle import Model
from posterior_pole.models.pooling import pool
from posterior_pole.options import DEFAULT_DRAWS, DEFAULT_MODEL, MapMethod, Method
from posterior_pole.referral.policy import Policy

OWN = "own-thresholds"


class Assessor:
    """Answers for photographs that the trunk has already seen. Threads may share it.

    `method` and `policy` default to those in the model's card.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        method: str | None = None,
        draws: int = DEFAULT_DRAWS,
        policy: Policy | None = None,
    ) -> None:
        self.model = Model.load(model)
        self.draws = draws
        self._choose(method or self.model.card.default_method, policy)

    def using(self, method: str, policy: Policy | None = None, called: str = OWN) -> Self:
        """One for another method or policy, on the same trunk. Results record what it is `called`."""
        other = copy.copy(self)
        other._choose(method, policy, called)
        return other

    def _choose(self, method: str, policy: Policy | None, called: str = OWN) -> None:
        methods = self.model.card.methods
        if method not in methods:
            raise ModelError(f"{self.model.name}: it has no method {method!r}; choose {', '.join(methods)}")
        self.method = Method(method)
        self.policy = policy or methods[self.method].policy
        self.name = self.key
        if self.policy != methods[self.method].policy or called != OWN:
            self.name += f"+{called}"
        self.predictor = Predictor(self.model.space, self.model.heads[self.method], self.draws)

    @property
    def key(self) -> str:
        """Its name without the thresholds."""
        return f"{self.model.name}/{self.method}@{self.model.version}"

    def assess(self, embedding: Embedding) -> Result:
        prediction = self.predictor(pool(embedding.feature_map))
        evidence = evidence_of_one(prediction.scores(), embedding.flaws)
        return Result(
            name=embedding.name,
            model=self.name,
            verdict=self.policy.decide(evidence),
            retinopathy=Posterior(prediction.grades),
            findings={name: Probability(draws) for name, draws in prediction.findings.items()},
            evidence=evidence,
            embedding=embedding,
        )

    def regrade(self, result: Result) -> Result:
        """This one's answer for a photograph that a grader with the same trunk has graded."""
        return self.assess(result.embedding)

    def explain(self, result: Result, target: str = "retinopathy", method: MapMethod = "hirescam") -> Heatmap:
        """Where the evidence for the target lies. The map peaks at the target's probability."""
        from posterior_pole.inference.gradcam import evidence_map

        cells = evidence_map(result.embedding.feature_map, self.predictor, target_named(target), method)
        return Heatmap(cells, result.embedding.placement)

    def disagreement(self, result: Result, target: str = "retinopathy") -> Heatmap:
        """Where the draws' own maps of the evidence differ."""
        cells = disagreement_map(result.embedding.feature_map, self.predictor, target_named(target))
        return Heatmap(cells, result.embedding.placement, VIOLET)
