import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json
from scipy import stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from posterior_pole.evaluation.classification import LabelledPredictions, classify
from posterior_pole.evaluation.intervals import bootstrap, proportion
from posterior_pole.evaluation.metrics import auc, metrics_of
from support import scored_table

ANSWERS = LabelledPredictions.of_grades(scored_table(200))
TRUTH, PROBABILITIES, CHOSEN = ANSWERS.truth, ANSWERS.probabilities, ANSWERS.probabilities.argmax(axis=1)


@pytest.fixture(scope="module")
def found():
    return classify(ANSWERS)


@given(st.integers(0, 1000))
def test_each_metric_is_scikit_learns_under_any_weights(seed):
    weights = np.random.default_rng(seed).integers(0, 4, len(TRUTH)).astype(float)
    options = {"sample_weight": weights}
    expected = {
        "accuracy": sk.accuracy_score(TRUTH, CHOSEN, **options),
        "kappa": sk.cohen_kappa_score(TRUTH, CHOSEN, weights="quadratic", **options),
        "auc": sk.roc_auc_score(TRUTH >= 2, PROBABILITIES[:, 2:].sum(axis=1), **options),
        "brier": sk.brier_score_loss(TRUTH, PROBABILITIES, **options),
        "log_loss": sk.log_loss(TRUTH, PROBABILITIES, **options),
    }
    assert {name: ANSWERS.metrics[name](weights[None])[0] for name in expected} == pytest.approx(expected)


def test_two_classes_and_ties_are_as_in_scikit_learn():
    truth, score = (TRUTH >= 2).astype(int), PROBABILITIES[:, 2:].sum(axis=1).round(1)
    assert auc([*truth, np.nan], [*score, 0]) == pytest.approx(sk.roc_auc_score(truth, score))
    brier = metrics_of(truth, np.c_[1 - score, score], 1)["brier"](np.ones((1, len(truth))))
    assert brier == pytest.approx(sk.brier_score_loss(truth, score))


def test_the_per_class_figures_are_scikit_learns(found):
    precision, recall, f1, cases = sk.precision_recall_fscore_support(TRUTH, CHOSEN)
    areas = sk.roc_auc_score(TRUTH, PROBABILITIES, multi_class="ovr", average=None)
    ours = [[one.precision, one.recall, one.f1, one.cases, one.auc] for one in found.classes]
    np.testing.assert_allclose(ours, np.c_[precision, recall, f1, cases, areas])
    np.testing.assert_allclose(
        [one.chosen for one in found.classes], sk.confusion_matrix(TRUTH, CHOSEN, normalize="true")
    )
    assert [sk.auc(one.roc.fpr, one.roc.tpr) for one in found.classes] == pytest.approx(areas, abs=0.005)
    entropy = stats.entropy(PROBABILITIES, base=5, axis=1)
    assert [one.entropy for one in found.classes] == pytest.approx(
        [entropy[n == TRUTH].mean() for n in range(5)]
    )


def test_reliability_and_calibration_error_follow_scikit_learns_curve(found):
    confidence = PROBABILITIES.max(axis=1)
    observed, mean = calibration_curve(CHOSEN == TRUTH, confidence, n_bins=15)
    assert [one for one in found.observed if one is not None] == pytest.approx(observed)
    counts = np.histogram(confidence, 15, (0, 1))[0]
    assert found.scores["calibration_error"].value == pytest.approx(
        np.average(abs(observed - mean), weights=counts[counts > 0])
    )


def test_retention_keeps_the_surest_and_never_beats_the_best(found):
    kept, surest = found.retention, np.argsort(ANSWERS.uncertainty["entropy"])[:200]
    half = kept.retained.index(0.5)
    assert kept.accuracy[half] == pytest.approx(sk.accuracy_score(TRUTH[surest], CHOSEN[surest]))
    assert kept.auc[half] == pytest.approx(
        sk.roc_auc_score(TRUTH[surest] >= 2, PROBABILITIES[surest, 2:].sum(axis=1))
    )
    assert kept.best_accuracy == pytest.approx(np.minimum(1, kept.accuracy[-1] / np.array(kept.retained)))


def test_the_bootstrap_resamples_patients_as_scipy_does(found):
    per_patient = (CHOSEN == TRUTH).reshape(-1, 2).mean(axis=1)
    expected = stats.bootstrap([per_patient], np.mean, method="percentile", rng=0).confidence_interval
    ours = found.scores["accuracy"]
    assert (ours.low, ours.high) == pytest.approx(expected, abs=0.008)
    naive = bootstrap(ANSWERS.metrics, np.arange(len(TRUTH)))["accuracy"]
    assert naive.high - naive.low < 0.9 * (ours.high - ours.low)


@given(st.lists(st.booleans(), min_size=1, max_size=80), st.integers(1, 3))
def test_a_proportions_interval_is_exact_and_gains_nothing_from_identical_eyes(hits, eyes):
    found = proportion(np.repeat(hits, eyes), np.repeat(np.arange(len(hits)), eyes)).estimate
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(sum(hits), len(hits)).proportion_ci(), abs=1e-7
    )


def test_a_proportions_interval_covers_the_truth_when_eyes_are_alike():
    random, patients, covered = np.random.default_rng(0), np.repeat(np.arange(60), 2), []
    for _ in range(1000):
        found = proportion(random.random(120) < random.beta(0.9, 0.1, 60)[patients], patients).estimate
        covered.append(found.low <= 0.9 <= found.high)
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize("rows", ["dr_grade == 0", "dr_grade >= 2", "index < 3", "index < 1"])
def test_too_little_gives_none_and_never_nan(rows):
    found = classify(LabelledPredictions.of_grades(scored_table(40).query(rows)))
    assert b"NaN" not in to_json(found)
    assert not any(one.low is not None and one.low == one.high for one in found.scores.values())
    assert "nan" not in " ".join(one.as_text() for one in found.scores.values())
