from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest

from posterior_pole import Photograph
from posterior_pole.evaluation.dataset import FeatureDataset
from posterior_pole.evaluation.predictions import Predictions, score_unseen, stored_predictions
from posterior_pole.imaging.perceptual_hash import stack
from posterior_pole.inference.summaries import P_GRADES, inputs_of_many
from posterior_pole.labels.tables import read_labels
from posterior_pole.models.history import TrainingHistory
from posterior_pole.progress import untracked
from support import bordered, diseased, encoded, retina, scored_table, upload


def test_a_scored_table_holds_what_grading_says(grader, tmp_path):
    pictures = [retina(), diseased(), cv2.GaussianBlur(retina(), (0, 0), 12), retina(150)]
    for number, pixels in enumerate(pictures):
        (tmp_path / f"{number}.png").write_bytes(encoded(pixels))
    (tmp_path / "labels.csv").write_text("file,level\n0,0\n1,2\n2,0\n3,0")
    cases, _ = FeatureDataset.read(tmp_path, read_labels(tmp_path / "labels.csv"), grader, untracked)
    cases.save(tmp_path / "kept")
    table = score_unseen(FeatureDataset.load(tmp_path / "kept"), grader).tables[grader.method]
    results = [grader.grade(Photograph(pixels)) for pixels in pictures]
    assert grader.policy.decide_all(inputs_of_many(table)).tolist() == [one.decision for one in results]
    np.testing.assert_allclose(table[P_GRADES], [one.retinopathy.mean for one in results], atol=1e-5)
    widths = [np.ptp(one.retinopathy.interval()[:, one.retinopathy.mean.argmax()]) for one in results]
    np.testing.assert_allclose(table["grade_width"], widths, atol=1e-4)


def test_a_copy_of_a_learnt_picture_is_left_out_with_its_patient(grader, tmp_path):
    learnt = TrainingHistory(stack([grader.grade(Photograph(retina())).embedding.perceptual_hash]), {})
    files = {
        "1_L.jpg": upload(bordered(retina(1200), left=200, right=90), "JPEG", quality=80).content,
        "1_R.png": encoded(retina()[::-1]),
        "2_L.png": encoded(retina()[:, ::-1]),
    }
    for name, content in files.items():
        (tmp_path / "0").mkdir(exist_ok=True)
        (tmp_path / "0" / name).write_bytes(content)
    cases, _ = FeatureDataset.read(tmp_path, read_labels(tmp_path), grader, untracked)
    taught = grader.using(grader.method)
    taught.model = replace(grader.model, history=learnt)
    scored = score_unseen(cases, taught)
    assert (scored.learnt, [file.name for file in scored.rows["file"]]) == (2, ["2_L.png"])


@pytest.mark.parametrize("splits", [[""], ["test"], ["val", "test", "external"]])
def test_a_threshold_is_never_reported_on_a_patient_it_was_chosen_on(splits):
    table = scored_table(30)
    table["split"] = np.array(splits)[table["patient"] % len(splits)]
    choosing, reporting = Predictions({"mfvi": table}).halves()
    assert choosing.any()
    assert reporting
    for part in reporting.values():
        assert set(table["patient"][choosing]).isdisjoint(table["patient"][part])


def test_the_shipped_predictions_are_anonymous_and_give_the_cards_figures(grader):
    scored = stored_predictions(grader.model)
    table = scored.tables[grader.method]
    texts = table.select_dtypes(exclude=["number", "bool"])
    assert set(texts) == {"split", "source", "method", "eye", "centred_on"}
    assert texts.nunique().max() < 10
    assert set(table["split"]) == {"val", "test", "external"}
    assert pd.Series(table.groupby("patient")["split"].nunique()).max() == 1
    val = table[(table["split"] == "val") & table["dr_grade"].notna()]
    expected = grader.model.card.methods[grader.method].heads["dr_grade"].validation["accuracy"]
    assert np.mean(val[P_GRADES].to_numpy().argmax(axis=1) == val["dr_grade"]) == pytest.approx(
        expected, abs=0.002
    )


def test_the_shipped_model_knows_its_own_training_pictures(grader, data):
    table = read_labels(data / "labels.csv").query("source == 'aptos'").groupby("split").head(6)
    cases, _ = FeatureDataset.read(data, table, grader, untracked)
    assert (
        grader.model.history.was_trained_on(cases.perceptual_hashes).tolist()
        == (table["split"] == "train").tolist()
    )


def test_every_methods_stored_predictions_can_be_decided(grader):
    for method, table in stored_predictions(grader.model).tables.items():
        decisions = set(grader.using(method).policy.decide_all(inputs_of_many(table)))
        assert {"routine", "refer", "urgent"} <= decisions
        assert "error" not in decisions
