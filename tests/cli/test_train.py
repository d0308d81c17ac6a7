import pytest
import torch
from safetensors.torch import save_file

from posterior_pole import Decision, Grader, Photograph, Upload
from posterior_pole.cli.main import main
from posterior_pole.clinic.exports.csv import export_csv
from posterior_pole.clinic.grading.worker import grade_waiting
from posterior_pole.clinic.intake.receive import receive
from posterior_pole.clinic.review.signoff import sign
from posterior_pole.clinic.store.database import Store
from posterior_pole.models.bundle import Model
from posterior_pole.referral.clinician_grade import ClinicianGrade
from posterior_pole.terms import FINDINGS
from posterior_pole.training.heads import optimise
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
    for number in range(48):
        sick = number % 2
        (folder / f"{number}.png").write_bytes(
            encoded(diseased(side=680 + number, seed=number, spots=40 * sick))
        )
        rows.append(f"{number}.png,{'train' if number < 36 else 'val'},{2 * sick},0")
    (folder / "labels.csv").write_text("\n".join(rows))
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


def test_training_builds_a_model_that_grades_and_the_same_one_twice(clinic, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(optimise, "STEPS", 30)
    for name in ("first", "second"):
        assert train(clinic, tmp_path / name, "--cataract-prior", "spike-and-slab") == 1
    complaints = capsys.readouterr().err
    assert "gone.png" in complaints
    assert "never-opened" not in complaints
    grader = Grader(tmp_path / "first")
    assert grader.model.version == Model.load(tmp_path / "second").version
    assert grader.model.card.pictures == {"train": {"all": 36}, "val": {"all": 12}}
    assert grader.model.card.methods["mfvi"].heads["cataract"].settings["prior"] == "spike-and-slab"
    assert grader.grade(Photograph(retina())).grade == 0
    assert grader.grade(Photograph(diseased())).grade == 2


def test_a_wrong_call_is_refused_before_any_work(clinic, tmp_path, capsys):
    (clinic / "few.csv").write_text("file,dr_grade\n0.png,0\n")
    save_file({"weight": torch.zeros(1)}, clinic / "other.safetensors")
    for output, options, cause in [
        (clinic, {}, "not empty"),
        (tmp_path, {"labels": "few.csv"}, "too few graded pictures in `train` (1,"),
        (tmp_path, {"backbone": "0.png"}, "not a safetensors file"),
        (tmp_path, {"backbone": "other.safetensors"}, "give a DenseNet-121 backbone"),
    ]:
        assert train(clinic, output, **options) == 2
        assert cause in capsys.readouterr().err


def test_the_dashboards_export_is_a_table_to_train_on(clinic, grader, tmp_path, monkeypatch):
    monkeypatch.setattr(optimise, "STEPS", 5)
    store = Store(tmp_path)
    for number in range(34):
        receive(store, Upload(f"{number}_L.png", (clinic / f"{number}.png").read_bytes()), "one")
    receive(store, Upload("unsigned.png", b"never opened"), "one")
    grade_waiting(store, grader)
    for number in range(34):
        said = ClinicianGrade(Decision.REFER, 2) if number % 2 else ClinicianGrade(Decision.ROUTINE, 0)
        sign(store, number + 1, said, "Me")
    (tmp_path / "cases.csv").write_bytes(export_csv(store))
    assert train(clinic, tmp_path / "ours", labels=tmp_path / "cases.csv") == 0
    assert Model.load(tmp_path / "ours").card.pictures == {"train": {"all": 23}, "val": {"all": 11}}


def test_the_recipe_heads_updates_the_shipped_model_and_compares(clinic, tmp_path, capsys):
    command = ["train", str(clinic / "labels.csv"), "--recipe", "heads", "--output", str(tmp_path / "ours")]
    assert main([*command, "--epochs", "10", "--dropout", "0.4"]) == 1
    printed = capsys.readouterr()
    assert "Too few cases to tell" in printed.out
    assert "row 2, " in printed.err
    assert Model.load(tmp_path / "ours").heads["mc-dropout"]["dr_grade"].dropout == pytest.approx(0.4)
