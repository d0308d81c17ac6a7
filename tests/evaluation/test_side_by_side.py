import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import auc, balanced_accuracy_score, recall_score, roc_auc_score

from posterior_pole.evaluation.classification import Question, classify
from posterior_pole.evaluation.predictions import Predictions
from posterior_pole.evaluation.side_by_side import (
    ScoredModel,
    comparable_groups,
    on_common_cases,
    shipped_predictions,
    side_by_side,
)
from posterior_pole.models.card import read_card
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.options import Method
from posterior_pole.reporting.side_by_side import chapters
from support import scored_table


def model(name, table, like="screening"):
    card = read_card(SHIPPED / like)
    return ScoredModel(name, card, Predictions({card.default_method: table}))


def two_sources():
    return scored_table(60).assign(split="test", source=["a"] * 40 + ["b"] * 80)


def test_a_model_scored_on_one_source_is_never_set_beside_a_pooled_figure():
    table = two_sources()
    models = [model("both", table), model("one", table[:40], "paper-mc-dropout")]
    assert comparable_groups(models, Question.GRADE) == {"test: a": 2, "test": 1, "test: b": 1}
    assert [entry.figures.cases for entry in side_by_side(models, Question.GRADE, "test: a").entries] == [
        40,
        40,
    ]
    assert side_by_side(models, Question.GRADE, "test").absent == ["one"]


def test_other_photographs_under_the_same_name_are_left_out():
    table = two_sources()
    compared = side_by_side([model("all", table), model("fewer", table[2:])], Question.GRADE, "test: a")
    assert ([entry.model.name for entry in compared.entries], compared.absent) == (["all"], ["fewer"])


def test_a_borrowed_head_is_not_compared():
    models = [model("heads", two_sources()), model("lens", two_sources(), "cataract-cnn")]
    compared = side_by_side(models, Question.GRADE, "test")
    assert ([entry.model.name for entry in compared.entries], compared.absent) == (["heads"], [])


def test_rows_that_any_model_learnt_from_are_left_out_for_all():
    table = two_sources()
    first, second = on_common_cases([model("first", table[10:]), model("second", table[:-4])])
    assert list(first.scored.rows.index) == list(second.scored.rows.index) == list(range(10, 116))
    assert first.scored.learnt == 4


def test_a_run_without_weights_is_compared_too(tmp_path, monkeypatch):
    without_weights = shutil.ignore_patterns("*.safetensors")
    shutil.copytree(SHIPPED / "paper-mc-dropout", tmp_path / "densenet-mc-dropout", ignore=without_weights)
    monkeypatch.setattr("posterior_pole.evaluation.side_by_side.PAPER_RUNS", tmp_path)
    run = shipped_predictions()[1]
    assert (run.name, len(run.scored.rows)) == ("densenet-mc-dropout", 724)


def test_the_referable_roc_and_the_bins_agree_with_independent_counts():
    table = scored_table(200)
    found = classify(Question.GRADE.predictions(table))
    expected = roc_auc_score(table["dr_grade"] >= 2, table["p_referable"])
    assert auc(found.roc.fpr, found.roc.tpr) == pytest.approx(expected, abs=0.002)
    confidence = table.filter(like="p_grade").max(axis=1)
    assert found.bin_counts == np.histogram(confidence, 15, (0, 1))[0].tolist()


def test_cataract_against_normal_eyes_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    table = scored_table(200).assign(cataract=random.random(400) < 0.2).astype({"cataract": float})
    table["p_cataract"] = 0.3 * table["cataract"] + 0.7 * random.random(400)
    scores = classify(Question.CATARACT_OR_NORMAL.predictions(table)).scores
    kept = table[(table["cataract"] == 1) | (table["dr_grade"] == 0)]
    truth, predicted = kept["cataract"], kept["p_cataract"] > 0.5
    assert scores["balanced_accuracy"].value == pytest.approx(balanced_accuracy_score(truth, predicted))
    assert scores["sensitivity"].value == pytest.approx(recall_score(truth, predicted))


@pytest.mark.parametrize(
    ("question", "photographs"),
    [(Question.GRADE, "test: aptos"), (Question.CATARACT_OR_NORMAL, "test: odir")],
)
def test_every_shipped_network_has_predictions_on_the_same_photographs(question, photographs):
    models = shipped_predictions()
    models[0] = replace(models[0], scored=Predictions({Method.MFVI: models[0].scored.tables[Method.MFVI]}))
    compared = side_by_side(models, question, photographs)
    assert compared.absent == []
    assert len({entry.figures.cases for entry in compared.entries}) == 1 < len(compared.entries)


def test_the_scores_say_which_networks_had_fewer_epochs():
    compared = side_by_side(shipped_predictions(), Question.GRADE, "test: aptos")
    assert "densenet-mfvi, 1; paper-mc-dropout, 93." in chapters(compared)["Results"]()[0].text
