import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from posterior_pole.evaluation.masks import pixel_average_precision


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_pools_pixels_as_scikit_learn_does(seed):
    random = np.random.default_rng(seed)
    scores = random.beta(0.2, 2, (3, 50, 50)).astype(np.float16)
    scores[0, 0, :2] = 0, 1
    truth = random.uniform(size=scores.shape) < scores
    expected = average_precision_score(truth.ravel(), scores.ravel().astype(float))
    assert pixel_average_precision(zip(truth, scores, strict=True)) == pytest.approx(expected)


def test_a_kind_that_no_mask_has_gets_no_precision():
    assert pixel_average_precision([(np.zeros((2, 2), bool), np.ones((2, 2)))]) is None
