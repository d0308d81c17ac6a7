"""Predict one task from the trunk's features, with a Bayesian linear head."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.embedding import Embedding
from posterior_pole.inference.runtimes.threads import on_one_core
from posterior_pole.inference.saliency.disagreement import maps_by_draw
from posterior_pole.inference.saliency.targets import Target
from posterior_pole.inference.uncertainty import Floats
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import Head, log_probabilities
from posterior_pole.models.pooling import pool
from posterior_pole.options import MapMethod


class HeadPredictor:
    """The head's weights are drawn once, so every photograph meets the same draws. See `Predictor`."""

    needs_pixels = False

    def __init__(self, space: FeatureSpace, head: Head, seed: int, draws: int) -> None:
        self._space, self._classifiers = space, head.draw(draws, seed)

    def draws(self, features: Tensor, pixels: Pixels | None = None) -> Floats:
        return self._log_probabilities(features).exp().numpy()

    def saliency(self, embedding: Embedding, target: Target, method: MapMethod) -> NDArray[np.float32]:
        from posterior_pole.inference.saliency.gradcam import maps_of  # It is slow to import.

        with on_one_core():
            maps = embedding.feature_map[None]
            return np.asarray(
                maps_of(maps, lambda cells: self._log_probabilities(pool(cells)), target, method)[0]
            )

    def saliency_by_draw(self, embedding: Embedding, target: Target) -> NDArray[np.float32]:
        with on_one_core():
            return maps_by_draw(embedding.feature_map, self._space, self._classifiers, target)

    def _log_probabilities(self, features: Tensor) -> Tensor:
        """Map `(..., features)` to `(..., draws, classes)`, differentiably."""
        return log_probabilities(self._classifiers.logits(self._space.standardise(features)).double())
