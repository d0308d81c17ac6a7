import numpy as np
import pytest
import torch
from scipy.spatial.distance import mahalanobis

from posterior_pole.models.feature_space import RIDGE, FeatureSpace


def test_unfamiliarity_is_scipys_mahalanobis_distance():
    random = np.random.default_rng(0)
    features, point = random.normal(size=(200, 6)) @ random.normal(size=(6, 6)), random.normal(size=6)
    space = FeatureSpace.fit(torch.tensor(features), torch.ones(200))
    precision = np.linalg.inv(np.corrcoef(features.T) + RIDGE * np.eye(6))
    expected = mahalanobis((point - features.mean(0)) / features.std(0, ddof=1), np.zeros(6), precision)
    assert space.unfamiliarity(torch.tensor(point).float()) == pytest.approx(expected, rel=1e-4)


def test_a_feature_that_never_fired_makes_a_stranger_and_no_nan():
    features = torch.cat([torch.linspace(0, 1, 50)[:, None], torch.zeros(50, 1)], 1)
    space = FeatureSpace.fit(features, torch.ones(50))
    assert space.unfamiliarity(features).max() < 2 < space.unfamiliarity(torch.tensor([0.5, 0.1]))
