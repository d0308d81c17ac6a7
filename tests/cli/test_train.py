import pytest
import torch
from safetensors.torch import save_file

from posterior_pole import Grader, Photograph, Upload
from posterior_pole.cli.main import main
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.store.database import Store
from posterior_pole.imaging import degrade
from posterior_pole.labels.tables import labelled, read_labels
from posterior_pole.models.bundle import Model
from posterior_pole.terms import FINDINGS
from posterior_pole.training.heads import damage_model, optimise
from posterior_pole.training.retrain.comparison import saved_comparison
from signing import sign_visit
from support import diseased, encoded, retina


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A small label table, and a backbone put together from the shipped model."""
    folder, model = tmp_path_factory.mktemp("clinic"), Model.load()
    tensors = model.trunk.tensors()
    for layer, tasks in (("grade", ["dr_grade"]), ("flags", FINDINGS)):
        heads = [model.heads["deterministic"][task] for task in tasks]
        weight = torch.cat([head.weight for head in heads]) / model.space.deviation
        bias = torch.cat([head.bias for head in heads]) - weight @ model.space.mean
        tensors |= {f"{layer}.weight": weight, f"{layer}.bias": bias}
    save_file(tensors, folder / "backbone.safetensors")
    rows = ["file,split,dr_grade,ungradable", "gone.png,train,0,0", "never-opened.png,test,0,0"]
    for number in range(20):
        sick = number % 2
        (folder / f"{number}.png").write_bytes(
            encoded(diseased(side=680 + number, seed=number, spots=40 * sick))
        )
        rows.append(f"{number}.png,{'train' if number < 10 else 'val'},{2 * sick},0")
    (folder / "labels.csv").write_text("\n".join(rows))
    rows = ["file,cataract,cataract_score"]
    for number in range(20):
        (folder / f"lens{number}.png").write_bytes(encoded(degrade.haze(retina(448), number / 30)))
        rows.append(f"lens{number}.png,{int(number >= 6)},{number / 2}")
    (folder / "scores.csv").write_text("\n".join(rows))
    return folder


def train(clinic, output, *options, labels="labels.csv", backbone="backbone.safetensors"):
    arguments = [
        clinic / labels,
        "--recipe",
        "heads",
        "--from-backbone",
        clinic / backbone,
        "--output",
        output,
    ]
    return main(["train", *map(str, arguments), *options])


@pytest.mark.slow
def test_training_builds_a_model_that_grades_and_the_same_one_twice(clinic, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(optimise, "STEPS", 30)
    monkeypatch.setattr(damage_model, "STEPS", 30)
    scores = str(clinic / "scores.csv")
    for name in ("first", "second"):
        assert (
            train(clinic, tmp_path / name, "--cataract-prior", "spike-and-slab", "--cataract-scores", scores)
            == 1
        )
    complaints = capsys.readouterr().err
    assert "gone.png" in complaints
    assert "never-opened" not in complaints
    grader = Grader(tmp_path / "first")
    assert grader.model.version == Model.load(tmp_path / "second").version
    assert grader.model.card.pictures == {"train": {"all": 10, "cataract scores": 20}, "val": {"all": 10}}
    assert grader.model.card.methods["mfvi"].heads["cataract"].settings["prior"] == "spike-and-slab"
    assert grader.grade(Photograph(retina())).grade == 0
    assert grader.grade(Photograph(diseased())).grade == 2
    assert set(grader.model.card.damage) == {"mc-dropout", "mfvi"}
    assert grader.model.card.severity.validation["rank_correlation"] > 0.9
    assert grader.grade(Photograph(degrade.haze(retina(), 0.6))).cataract_score.severity == "severe"


def test_a_wrong_call_is_refused_before_any_work(clinic, tmp_path, capsys):
    (clinic / "few.csv").write_text("file,dr_grade\n0.png,0\n")
    save_file({"weight": torch.zeros(1)}, clinic / "other.safetensors")
    for output, options, cause in [
        (clinic, {}, "not empty"),
        (tmp_path, {"labels": "few.csv"}, "too few graded pictures in the training set (1 found"),
        (tmp_path, {"backbone": "0.png"}, "not a safetensors file"),
        (tmp_path, {"backbone": "other.safetensors"}, "give a DenseNet-121 backbone"),
    ]:
        assert train(clinic, output, **options) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("file,cataract\n0.png,1", "no column cataract_score"),
        ("file,cataract,cataract_score\n0.png,1,3\n1.png,1,11", "row 3: cataract_score is '11'"),
        ("file,cataract,cataract_score\n0.png,1,3", "pictures of 1 patients, and 20 are needed"),
    ],
)
def test_a_wrong_table_of_cataract_scores_is_refused(clinic, tmp_path, capsys, content, cause):
    (clinic / "wrong.csv").write_text(content)
    assert train(clinic, tmp_path, "--cataract-scores", str(clinic / "wrong.csv")) == 2
    assert cause in " ".join(capsys.readouterr().err.split())


def test_the_dashboards_export_is_a_table_to_train_on(clinic, grader, tmp_path):
    store, pictures = Store(tmp_path), [(clinic / f"{number}.png").read_bytes() for number in range(2)]
    for number, content in enumerate(pictures):
        receive(store, Upload(f"{number}_L.png", content), "one")
    receive(store, Upload("unsigned.png", b"never opened"), "one")
    grade_waiting(store, grader)
    sign_visit(store, 1)
    sign_visit(store, 2, 2)
    (tmp_path / "cases.csv").write_bytes(export_csv(store))
    table = labelled(read_labels(tmp_path / "cases.csv")).sort_values("dr_grade")
    assert table["dr_grade"].tolist() == [0, 2]
    assert [file.read_bytes() for file in table["file"]] == pictures


def test_the_recipe_heads_updates_the_shipped_model_and_compares(clinic, tmp_path, capsys):
    command = ["train", str(clinic / "labels.csv"), "--recipe", "heads", "--output", str(tmp_path / "ours")]
    assert main([*command, "--epochs", "2", "--dropout", "0.4"]) == 1
    printed = capsys.readouterr()
    assert saved_comparison(tmp_path / "ours").verdict in " ".join(printed.out.split())
    assert "row 2, " in printed.err
    assert Model.load(tmp_path / "ours").heads["mc-dropout"]["dr_grade"].dropout == pytest.approx(0.4)
