"""All of grading that follows the trunk: posteriors, the decision and maps."""

import copy
import os
from typing import Self

import numpy as np
from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.imaging.heatmap import VIOLET, Heatmap
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.head_predictor import HeadPredictor, require_draws
from posterior_pole.inference.network_predictor import NetworkPredictor
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.inference.result import Result
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.inference.saliency.disagreement import FULL_DEVIATION, maps_by_draw
from posterior_pole.inference.saliency.targets import target_named
from posterior_pole.inference.summaries import inputs_of_one
from posterior_pole.models.bundle import Model
from posterior_pole.models.pooling import pool
from posterior_pole.options import DEFAULT_DRAWS, DEFAULT_MODEL, Device, MapMethod, Method
from posterior_pole.referral.policy import Policy

OWN = "own-thresholds"


class FeatureGrader:
    """Answers for photographs that the trunk has already seen. Threads may share it.

    `method` and `policy` default to those in the model's card.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        method: str | None = None,
        draws: int | None = None,
        policy: Policy | None = None,
        device: Device = "cpu",
        half: bool = True,
    ) -> None:
        self.model = Model.load(model)
        card = self.model.card.network
        self.draws = draws if draws is not None else card.recipe.draws if card else DEFAULT_DRAWS
        self._choose(method or self.model.card.default_method, policy)
        self.network_predictor = None
        """A paper's network, which answers in place of one head."""
        if card and self.model.network:
            self.network_predictor = NetworkPredictor.of(
                card, self.model.network.tensors(), self.draws, device, half
            )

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
        paper = self.model.card.network
        heads = self.model.heads[paper.gates if paper else self.method]
        require_draws(self.draws)
        self.predictor = HeadPredictor(self.model.space, heads, DEFAULT_DRAWS if paper else self.draws)

    @property
    def key(self) -> str:
        """Its name without the thresholds."""
        return f"{self.model.name}/{self.method}@{self.model.version}"

    def assess(self, embedding: Embedding) -> Result:
        with on_one_core():
            prediction = self.predictor(embedding.features)
        if self.network_predictor:
            prediction = prediction.with_draws(
                self.network_predictor.task, self.network_predictor(self._pixels(embedding))
            )
        inputs = inputs_of_one(prediction.scores(), embedding.flaws)
        return Result(
            name=embedding.name,
            model=self.name,
            verdict=self.policy.decide(inputs),
            retinopathy=Posterior(prediction.grades),
            findings={name: Probability(draws) for name, draws in prediction.findings.items()},
            inputs=inputs,
            embedding=embedding,
        )

    def regrade(self, result: Result) -> Result:
        """This one's answer for a photograph that a grader with the same trunk has graded."""
        return self.assess(result.embedding)

    def explain(self, result: Result, target: str = "retinopathy", method: MapMethod = "hirescam") -> Heatmap:
        """Where the evidence for the target lies. The map peaks at the target's probability."""
        from posterior_pole.inference.saliency.gradcam import maps_of

        wanted, embedding = target_named(target), result.embedding
        if self.network_predictor and self.network_predictor.task == wanted.task:
            maps = self.network_predictor.maps_by_draw(self._pixels(embedding), wanted, method)
            cells = maps.mean(axis=0)
            return Heatmap(
                cells * maps.max(axis=(1, 2)).mean() / max(cells.max(), 1e-12), embedding.placement
            )

        def rest(cells: Tensor) -> Tensor:
            return self.predictor.log_probabilities(pool(cells), wanted.task)

        with on_one_core():
            cells = maps_of(embedding.feature_map[None], rest, wanted, method)[0]
        return Heatmap(cells, embedding.placement)

    def disagreement(self, result: Result, target: str = "retinopathy") -> Heatmap:
        """Where the draws' own maps of the evidence differ."""
        wanted, embedding = target_named(target), result.embedding
        if self.network_predictor and self.network_predictor.task == wanted.task:
            maps = self.network_predictor.maps_by_draw(self._pixels(embedding), wanted, "hirescam")
        else:
            with on_one_core():
                maps = maps_by_draw(embedding.feature_map, self.predictor, wanted)
        return Heatmap(np.minimum(maps.std(axis=0) / FULL_DEVIATION, 1), embedding.placement, VIOLET)

    def _pixels(self, embedding: Embedding) -> Pixels:
        if embedding.pixels is None:
            raise ModelError(f"{self.model.name}: it needs the photograph itself; grade that with it")
        return embedding.pixels
