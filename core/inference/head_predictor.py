"""Predict one task from the trunk's features, with a Bayesian linear head."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.inference.saliency.disagreement import maps_by_draw
from posterior_pole.inference.saliency.targets import Target
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.card import DamageCard
from posterior_pole.models.damage import Damage, DamageModel, grade_log_probabilities, nested_log_odds
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import Classifiers, Head, log_probabilities
from posterior_pole.models.pooling import pool
from posterior_pole.options import MapMethod


class HeadPredictor:
    """The head's weights are drawn once, so every photograph meets the same draws. See `Predictor`."""

    needs_pixels = False

    def __init__(self, space: FeatureSpace, head: Head, seed: int, draws: int) -> None:
        self._space, self._classifiers = space, head.draw(draws, seed)

    def draws(self, features: Tensor, pixels: Pixels | None = None) -> Floats:
        return self._log_probabilities(features, self._classifiers).exp().numpy()

    def saliency(self, embedding: Embedding, target: Target, method: MapMethod) -> NDArray[np.float32]:
        from posterior_pole.inference.saliency.gradcam import maps_of  # It is slow to import.

        with on_one_core():
            maps, classifiers = embedding.feature_map[None], self._classifiers_for(embedding.features)
            found = maps_of(
                maps, lambda cells: self._log_probabilities(pool(cells), classifiers), target, method
            )
            return np.asarray(found[0])

    def saliency_by_draw(self, embedding: Embedding, target: Target) -> NDArray[np.float32]:
        with on_one_core():
            classifiers = self._classifiers_for(embedding.features)
            return maps_by_draw(embedding.feature_map, self._space, classifiers, target)

    def _classifiers_for(self, features: Tensor) -> Classifiers:
        return self._classifiers

    def _log_probabilities(self, features: Tensor, classifiers: Classifiers) -> Tensor:
        """Map `(..., features)` to `(..., draws, classes)`, differentiably."""
        return log_probabilities(classifiers.logits(self._space.standardise(features)).double())


class DamageAwarePredictor(HeadPredictor):
    """Each draw of the grade's head is joined by a draw of what the picture's damage may have hidden.

    That enters as the draw's bias, so a map still shows only the evidence that is visible.
    """

    def __init__(
        self, space: FeatureSpace, head: Head, seed: int, draws: int, damage: DamageModel, card: DamageCard
    ) -> None:
        super().__init__(space, head, seed, draws)
        self._damage, self._card, self._scores = damage, card, damage.draw_scores(draws, seed)

    def draws(self, features: Tensor, pixels: Pixels | None = None) -> Floats:
        standardised = self._space.standardise(features)
        return self.draws_given(standardised, self._damage.estimate(standardised))

    def draws_given(self, standardised: Tensor, damage: Damage) -> Floats:
        if_sound = self._if_sound(self._classifiers.logits(standardised), damage)
        return log_probabilities(if_sound.double()).exp().numpy()

    def _classifiers_for(self, features: Tensor) -> Classifiers:
        standardised = self._space.standardise(features)
        logits = self._classifiers.logits(standardised)
        if_sound = self._if_sound(logits, self._damage.estimate(standardised))
        return replace(self._classifiers, bias=self._classifiers.bias + if_sound - logits)

    def _if_sound(self, logits: Tensor, damage: Damage) -> Tensor:
        changes = damage.changes(self._scores, self._card.widening, self._card.floor)
        return grade_log_probabilities(nested_log_odds(logits) + changes)
