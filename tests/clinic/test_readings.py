import shutil
from dataclasses import replace

import numpy as np
import pytest

from posterior_pole import Grader, Photograph, Upload
from posterior_pole.clinic.grading.features import load_embedding, save_embedding
from posterior_pole.clinic.grading.results import load_result
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.review.findings import good_enough, other_findings
from posterior_pole.clinic.store.settings import Settings, save_settings
from posterior_pole.inference import histogram
from posterior_pole.inference.posterior import Probability
from posterior_pole.inference.table import as_row
from posterior_pole.models.card import HeadCard
from posterior_pole.terms import FINDINGS
from support import diseased, encoded, retina


@pytest.fixture(scope="module")
def well(grader):
    return grader.grade(Photograph(retina()))


def test_a_case_keeps_its_answer_thresholds_and_maps_when_the_model_is_gone(store, cases, grader, tmp_path):
    grader.model.save(tmp_path / "ours")
    own = Grader(tmp_path / "ours", method="mfvi", draws=40, policy=replace(grader.policy, urgent=0.001))
    upload = Upload("1_L.png", encoded(diseased()))
    receive(store, upload, "one")
    grade_waiting(store, own)
    shutil.rmtree(tmp_path / "ours")
    grade_waiting(store, grader)

    reading, expected = load_result(store, cases()[0]), own.grade(upload)
    assert (reading.result.model, reading.result.verdict) == (own.name, expected.verdict)
    assert reading.policy == own.policy
    np.testing.assert_array_equal(reading.result.retinopathy.draws, expected.retinopathy.draws)
    np.testing.assert_array_equal(reading.result.cataract.draws, expected.cataract.draws)
    np.testing.assert_allclose(
        reading.feature_grader().explain(reading.result).cells, own.explain(expected).cells
    )


def test_a_blind_case_gives_no_reading(store, graded):
    save_settings(store, Settings(masked_share=1))
    assert load_result(store, graded({"1_L.png": retina()})[0]) is None


def test_only_findings_that_the_card_vouches_for_are_prompted(grader, well):
    found = other_findings(well, grader.policy, grader.model.card.methods[grader.method])
    assert [one.label for one in found] == [FINDINGS[name] for name in ("glaucoma", "amd", "myopia", "dme")]
    assert not any(one.flagged for one in found)
    scores = [(0.92, 20), (0.92, 2000), (1.0, 3), (None, 0)]
    cards = [HeadCard({}, {"auc": auc, "positives": positives}) for auc, positives in scores]
    assert list(map(good_enough, cards)) == [False, True, False, False]


def test_a_near_certain_class_still_spreads_over_bins(well):
    assert well.retinopathy.mean[4] < 0.01
    assert np.count_nonzero(histogram.counts(well.retinopathy[4])) > 2
    assert histogram.counts(Probability(np.array([0, 1e-9, 0.5, 1.0]))).sum() == 4


def test_a_result_keeps_its_precision_when_the_features_are_made_again(store, graded, well):
    save_settings(store, Settings(masked_share=0))
    (case,) = graded({"eye.png": retina()})
    with store.writing() as database:
        assert load_embedding(database, case.id).precision == well.precision
        save_embedding(database, case.id, replace(load_embedding(database, case.id), precision="other"))
    result = load_result(store, case).result
    assert result.precision == as_row(result)["precision"] == well.precision
