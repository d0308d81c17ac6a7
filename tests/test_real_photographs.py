"""Check the shipped model on labelled pictures from the validation set."""

import numpy as np
import pytest

from posterior_pole import Decision, Photograph, read
from posterior_pole.evaluation.metrics import auc
from posterior_pole.labels.tables import read_labels

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def val(data):
    labels = read_labels(data / "labels.csv")
    return labels[labels["split"] == "val"]


def decisions(grader, rows):
    return [result.decision for result in grader.grade_all(rows["file"])]


def test_no_referable_camera_file_is_cleared_and_severe_ones_are_urgent(grader, data):
    labels = read_labels(data / "camera" / "labels.csv")
    assert set(decisions(grader, labels[labels["dr_grade"] == 2])) <= {Decision.REFER, Decision.URGENT}
    assert set(decisions(grader, labels[labels["dr_grade"] >= 3])) == {Decision.URGENT}


def test_camera_files_score_as_their_stored_copies_do(grader, data):
    files = sorted(data.glob("camera/*.jpg"))
    stored = [data / "idrid" / f"train_{file.stem}.webp" for file in files]
    means = [np.mean([one.referable.mean for one in grader.grade_all(group)]) for group in (files, stored)]
    assert means[0] == pytest.approx(means[1], abs=0.02)


def test_the_model_ranks_referable_eyes_first(grader, val):
    sample = val[val["dr_grade"].notna()].iloc[::12]
    scores = [result.referable.mean for result in grader.grade_all(sample["file"])]
    assert auc(sample["dr_grade"] >= 2, scores) > 0.92


def test_what_is_no_fundus_is_named_so(grader, val):
    assert set(decisions(grader, val[val["not_fundus"] == 1])) == {Decision.NOT_FUNDUS}


def test_a_cataract_is_still_a_fundus_and_is_hardly_ever_cleared(grader, val):
    made = decisions(grader, val[val["cataract"] == 1])
    assert Decision.NOT_FUNDUS not in made
    assert made.count(Decision.ROUTINE) <= 1


def test_an_overexposed_cataract_is_still_a_fundus(grader, val):
    for file in val[val["cataract"] == 1]["file"][:20]:
        glaring = Photograph((read(file).pixels * 2.5).clip(0, 255).astype(np.uint8))
        assert grader.grade(glaring).decision is not Decision.NOT_FUNDUS
