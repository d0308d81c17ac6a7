"""Do all of grading that follows the trunk: the posteriors, the decision and the maps."""

import copy
import os
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from posterior_pole.errors import ModelError, UnreadableFileError
from posterior_pole.imaging.heatmap import VIOLET, Heatmap
from posterior_pole.inference.close_calls import is_close_call
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.network_predictor import NetworkPredictor
from posterior_pole.inference.posterior import Posterior, Probability
from posterior_pole.inference.predictor import ModelPredictor, Prediction
from posterior_pole.inference.result import Failure, Result
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.inference.saliency.disagreement import FULL_DEVIATION
from posterior_pole.inference.saliency.targets import target_named
from posterior_pole.inference.summaries import inputs_of_one
from posterior_pole.models.bundle import Model
from posterior_pole.options import DEFAULT_DRAWS, DEFAULT_MODEL, MAX_DRAWS, Device, MapMethod, Method
from posterior_pole.referral.decision import Decision, Verdict
from posterior_pole.referral.inputs import DecisionInputs
from posterior_pole.referral.policy import Policy

OWN_THRESHOLDS = "own-thresholds"


class FeatureGrader:
    """This grades photographs that the trunk has already embedded. Threads may share it.

    `method` and `policy` default to those in the model's card.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_MODEL,
        *,
        method: str | None = None,
        draws: int | None = None,
        policy: Policy | None = None,
        device: Device = "cpu",
        half: bool = True,
    ) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        network = self.model.card.network
        if draws is None:
            draws = network.recipe.draws if network else DEFAULT_DRAWS
        if not 2 <= draws <= MAX_DRAWS:
            raise ValueError(f"draws is {draws}; give a number from 2 to {MAX_DRAWS}")
        self.draws = draws
        self._predictors = _Predictors(self.model, draws, device, half)
        self._choose(method or self.model.card.default_method, policy, OWN_THRESHOLDS)

    def using(self, method: str, policy: Policy | None = None, called: str = OWN_THRESHOLDS) -> Self:
        """Return a grader for another method or policy. Its results name the policy as `called`."""
        other = copy.copy(self)
        other._choose(method, policy, called)
        return other

    def _choose(self, method: str, policy: Policy | None, called: str) -> None:
        methods = self.model.card.methods
        if method not in methods:
            raise ModelError(f"{self.model.name}: it has no method {method!r}; choose {', '.join(methods)}")
        self.method = Method(method)
        self.policy = policy or methods[self.method].policy
        self.name = self.key
        if self.policy != methods[self.method].policy or called != OWN_THRESHOLDS:
            self.name += f"+{called}"
        self.predictor = self._predictors[self.method]
        self._predicted = self._predictors.predicted[self.method]

    @property
    def key(self) -> str:
        """Return the grader's name without that of its thresholds."""
        return f"{self.model.name}/{self.method}@{self.model.version}"

    def assess(self, embedding: Embedding) -> Result:
        """Grade an embedded photograph, or raise `UnreadableFileError` if the output is not a number."""
        try:
            prediction, inputs = self._predicted.pop(embedding)
        except KeyError:
            prediction, inputs = self._predict(embedding)
        verdict = self.policy.decide(inputs)
        if verdict.decision is Decision.ERROR:
            raise UnreadableFileError(embedding.name, verdict.reasons[0])
        return Result(
            name=embedding.name,
            model=self.name,
            verdict=verdict,
            retinopathy=Posterior(prediction.grades),
            findings={name: Probability(draws) for name, draws in prediction.findings.items()},
            inputs=inputs,
            embedding=embedding,
            grader=self,
        )

    def is_close_call(self, embedding: Embedding) -> bool:
        """Return whether int8 made these features, and its rounding could change this grader's decision."""
        if embedding.precision != "int8":
            return False
        _, inputs = self._predicted[embedding] = self._predict(embedding)
        return is_close_call(self.policy, inputs)

    def _predict(self, embedding: Embedding) -> tuple[Prediction, DecisionInputs]:
        pixel_draws = self.predictor.pixel_draws(self._own(embedding))
        with on_one_core():
            prediction = self.predictor(embedding.features, pixel_draws)
        return prediction, inputs_of_one(prediction.scores(), embedding.flaws, embedding.macula_in_view)

    def outcome_of(self, embedded: Embedding | UnreadableFileError) -> Result | Failure:
        """Grade an embedded photograph as `assess` does, but return an error as a `Failure`."""
        if isinstance(embedded, Embedding):
            try:
                return self.assess(embedded)
            except UnreadableFileError as error:
                embedded = error
        return Failure(embedded.name, self.name, Verdict(Decision.ERROR, (embedded.cause,)), str(embedded))

    def regrade(self, result: Result) -> Result:
        """Return this grader's result for a photograph that a grader with the same trunk has graded."""
        return self.assess(result.embedding)

    def explain(self, result: Result, target: str = "retinopathy", method: MapMethod = "hirescam") -> Heatmap:
        """Return a map of the evidence for the target, which peaks at the target's probability."""
        wanted, embedding = target_named(target), self._own(result.embedding)
        cells = self.predictor.for_task(wanted.task).saliency(embedding, wanted, method)
        return Heatmap(cells, embedding.placement)

    def disagreement(self, result: Result, target: str = "retinopathy") -> Heatmap:
        """Return a map of where the draws' own maps of the evidence differ."""
        wanted, embedding = target_named(target), self._own(result.embedding)
        maps = self.predictor.for_task(wanted.task).saliency_by_draw(embedding, wanted)
        return Heatmap(np.minimum(maps.std(axis=0) / FULL_DEVIATION, 1), embedding.placement, VIOLET)

    def _own(self, embedding: Embedding) -> Embedding:
        if embedding.extractor != self.model.extractor:
            raise ModelError(
                f"{embedding.name}: another trunk than that of {self.model.name} made its features; "
                "grade the photograph itself with this model"
            )
        return embedding


class _Predictors(dict[Method, ModelPredictor]):
    """This builds each method's predictor when it is first asked for."""

    def __init__(self, model: Model, draws: int, device: Device, half: bool) -> None:
        self._model, self._draws, self._device, self._half = model, draws, device, half
        self.predicted = {
            method: WeakKeyDictionary[Embedding, tuple[Prediction, DecisionInputs]]() for method in Method
        }
        """These were worked out ahead of `assess`, which uses each once."""

    def __missing__(self, method: Method) -> ModelPredictor:
        model, card = self._model, self._model.card
        if card.network and model.network:
            heads = ModelPredictor.of(model, card.network.gates)
            weights = model.network.tensors()
            network = NetworkPredictor.of(card.network, weights, self._draws, self._device, self._half)
            self[method] = heads.replacing(network.task, network)
        else:
            self[method] = ModelPredictor.of(model, method, draws=self._draws)
        return self[method]
