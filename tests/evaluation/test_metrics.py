import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from posterior_pole.evaluation.metrics import auc, calibration_error, grade_scores


def test_auc_is_the_mann_whitney_share_over_known_cases():
    random = np.random.default_rng(0)
    sick, well = random.normal(1, size=30), random.normal(size=50)
    truth, score = [1] * 30 + [0] * 50 + [np.nan], [*sick, *well, 99]
    assert auc(truth, score) == pytest.approx(mannwhitneyu(sick, well).statistic / 1500)
    assert auc([0, 0, np.nan], [0.1, 0.2, 0.3]) is None


def test_calibration_error_weighs_each_bins_gap():
    probabilities = np.array([[0.9, 0.1]] * 4 + [[0.45, 0.55]])
    assert calibration_error(np.array([0, 0, 1, 1, 1]), probabilities) == pytest.approx(
        0.8 * 0.4 + 0.2 * 0.45
    )


def test_kappa_keeps_the_distance_between_grades_that_no_case_has():
    scores = grade_scores([0, 1, 4, np.nan], np.eye(5)[[1, 1, 4, 0]] * 0.95 + 0.01)
    by_chance = np.mean([(truth - guess) ** 2 for truth in (0, 1, 4) for guess in (1, 1, 4)])
    assert scores["kappa"] == pytest.approx(1 - (1 / 3) / by_chance)
    assert scores["accuracy"] == pytest.approx(2 / 3)
