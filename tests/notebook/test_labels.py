from dataclasses import replace

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from posterior_pole import Grader, evaluate, retrain
from posterior_pole.errors import LabelError
from posterior_pole.labels.tables import read_label_table
from support import diseased, encoded, retina


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("pictures"), {}
    for number in range(6):
        pixels = diseased(seed=number, spots=10 * number) if number else retina()
        (folder / f"{number}.png").write_bytes(encoded(pixels))
        rows[f"eye {number}"] = (folder / f"{number}.png", 2 * (number % 2))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["Image", "level"])


def test_a_dataframe_is_read_as_the_file_that_it_would_be_saved_as(labels, tmp_path):
    table = labels.assign(level=[0, 1.0, None, 3, 4, 2], cataract=[True, False] * 3, patient=range(6))
    table.to_csv(tmp_path / "labels.csv", index=False)
    read, saved = (read_label_table(given)[0] for given in (table, tmp_path / "labels.csv"))
    pd.testing.assert_frame_equal(read, saved.reset_index(drop=True))


def test_a_wrong_cell_is_named_by_its_position(labels):
    with pytest.raises(LabelError, match="The DataFrame, row 1: dr_grade is '7'"):
        evaluate(labels.assign(level=[0, 7, 0, 0, 0, 0]))


def test_evaluation_keeps_the_index_and_warns_of_what_it_leaves_out(grader, labels, tmp_path):
    missing = pd.DataFrame({"Image": ["gone.png"], "level": [4]}, ["gone"])
    with pytest.warns(UserWarning, match="row 0, gone.png"):
        report = evaluate(pd.concat([missing, labels]), grader, progress=False)
    assert report.predictions.index.equals(labels.index)
    graded = grader.table(labels["Image"], progress=False)
    assert report.predictions["decision"].tolist() == graded["decision"].tolist()
    expected = roc_auc_score(labels["level"] >= 2, graded["p_referable"])
    assert report.summary.loc["all cases", "referable_auc"] == pytest.approx(expected)
    report.save(tmp_path)
    assert "gone.png" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("ignore:No grade is above")
def test_evaluation_uses_the_graders_own_thresholds(grader, labels):
    wary = grader.using(grader.method, replace(grader.policy, possible_retinopathy=0.0))
    report = evaluate(labels, wary, progress=False)
    assert "routine" not in report.groups["all cases"].decisions["Healthy"]
    assert "routine" not in set(report.predictions["decision"])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Left out")
def test_retraining_on_a_dataframe_gives_a_model_and_a_comparison(grader, data, tmp_path):
    table = pd.read_csv(data / "labels.csv").query("source == 'rahim'").sample(90, random_state=0)
    retraining = retrain(
        table.drop(columns="split"), tmp_path / "model", grader, pictures=data, progress=False
    )
    assert retraining.comparison.columns.tolist() == ["Old model", "New model"]
    assert retraining.verdict in retraining._repr_html_()
    assert Grader(retraining.folder).model.version != grader.model.version
