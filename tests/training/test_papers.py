import runpy
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch.nn.functional import softplus

from posterior_pole import Grader
from posterior_pole.cli.main import main
from posterior_pole.errors import ModelError
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import NetworkCard
from posterior_pole.models.paper_networks import build_network
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.options import Recipe
from posterior_pole.progress import untracked
from posterior_pole.training.heads.backbone import Backbone
from posterior_pole.training.papers.calibration import drawn_logits
from posterior_pole.training.papers.dataset import PictureDataset
from posterior_pole.training.papers.loop import Schedule, run_loop
from posterior_pole.training.papers.trainer import PAPERS, fit_network, search_dropout
from posterior_pole.training.retrain.comparison import saved_comparison
from support import encoded, retina

START = SHIPPED / "paper-mc-dropout" / "network.safetensors"


def pictures(side, count=12):
    classes = torch.tensor([0] * (count - 2) + [1] * 2)
    pixels = (
        np.random.default_rng(0).integers(0, 100, (count, side, side, 3))
        + 150 * classes.numpy()[:, None, None, None]
    )
    return PictureDataset(pixels.astype(np.uint8), classes, np.zeros(0, np.uint8))


def test_classes_are_drawn_equally():
    drawn, classes = pictures(4).balanced(4000, torch.device("cpu"))(torch.Generator().manual_seed(0))
    assert classes.float().mean() == pytest.approx(0.5, abs=0.03)
    assert len(drawn.unique(dim=0)) == 12


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "side"), [(Recipe.CATARACT_BCNN, 75), (Recipe.DENSENET_MC_DROPOUT, 32)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, recipe, side):
    plan = replace(PAPERS[recipe], epochs=1, batch=2, prior="spike-and-slab")
    some = pictures(side, count=4)

    def cut_short(steps, **_):
        yield steps[0]
        raise KeyboardInterrupt

    whole, curve = fit_network(plan, some, some, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        fit_network(plan, some, some, None, "cpu", tmp_path / "checkpoint", cut_short)
    with pytest.raises(ModelError, match="other data or settings"):
        fit_network(replace(plan, rate=0.5), some, some, None, "cpu", tmp_path / "checkpoint")
    taken = []
    resumed, again = fit_network(
        plan,
        some,
        some,
        None,
        "cpu",
        tmp_path / "checkpoint",
        lambda steps, **_: taken.extend(steps) or taken,
    )
    assert (taken, again) == ([2], curve)
    assert all(torch.equal(one, resumed.state_dict()[name]) for name, one in whole.state_dict().items())


def counting_run(schedule, losses, track=untracked):
    """Run a loop whose one weight counts the steps, and return that weight with the curve's steps."""
    layer = torch.nn.Linear(1, 1, bias=False).requires_grad_(False)
    layer.weight.zero_()
    curve = run_loop(
        layer,
        torch.optim.SGD(layer.parameters()),
        lambda step, seed: layer.weight.add_(1),
        lambda step, curve: {"step": step, "val_loss": losses[step]},
        schedule,
        track,
    )
    return layer.weight.item(), [point["step"] for point in curve]


def test_the_best_late_epoch_is_kept_even_across_a_break(tmp_path):
    schedule, losses = Schedule(5, 1, 0, tmp_path / "checkpoint", choose_from=2), [9, 1, 4, 3, 5, 6]
    assert counting_run(schedule, losses, lambda steps, **_: steps[:4]) == (3, [0, 1, 2, 3, 4])
    assert counting_run(schedule, losses) == (3, [0, 1, 2, 3, 4, 5])
    assert counting_run(Schedule(5, 1, 0), losses)[0] == 5


def test_training_stops_at_the_first_report_after_its_time():
    assert counting_run(Schedule(6, 2, 0, seconds=0), [1] * 7) == (2, [0, 2])


@pytest.mark.parametrize("recipe", [Recipe.CATARACT_CNN, Recipe.CATARACT_BCNN])
def test_calibration_is_folded_into_every_draw(recipe):
    network, some, offset = build_network(NetworkCard(recipe)), pictures(75, 3), torch.tensor([0.5, -1])
    before = drawn_logits(network, some, 2)
    network.rescale(3, offset)
    np.testing.assert_allclose(drawn_logits(network, some, 2), 3 * before + offset, atol=0.01)  # It is bf16.


@pytest.mark.parametrize("name", ["cataract-bcnn", "cataract-bcnn-spike-and-slab"])
def test_the_shipped_posteriors_scales_have_settled_and_differ_by_weight(name):
    model = Model.load(name)
    *_, earlier, last = (point["scale"] for point in model.history.curves["mfvi"]["cataract"])
    assert last == pytest.approx(earlier, rel=0.02)
    scales = softplus(model.network.tensors()["early.0.raw_scale.weight"])
    assert scales.quantile(0.95) > 10 * scales.quantile(0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_a_network_learns_on_cuda():
    some = pictures(64)
    _, curve = fit_network(replace(PAPERS[Recipe.DENSENET_MFVI], epochs=30), some, some, device="cuda")
    assert curve[-1]["val_loss"] < curve[0]["val_loss"]


@pytest.mark.slow
def test_the_search_keeps_to_the_papers_range():
    some = pictures(32, count=4)
    plan = replace(PAPERS[Recipe.DENSENET_MC_DROPOUT], epochs=10, batch=4)
    assert 0.2 <= search_dropout(plan, some, some, {}, 2, "cpu", untracked) <= 0.5


def hazy(number):
    pixels = np.rot90(retina(300 + number), number)
    if number % 2 == 0:
        return pixels
    haze = np.uint8(pixels.any(axis=2, keepdims=True) * [200, 190, 150])
    return cv2.addWeighted(pixels, 0.3, haze, 0.7, 0)


def label_table(folder, count):
    """Odd pictures have cataract, and the second half is the validation set."""
    rows = ["file,split,cataract,dr_grade"]
    for number in range(count):
        (folder / f"{number}.png").write_bytes(encoded(hazy(number)))
        rows.append(f"{number}.png,{'train' if number < count / 2 else 'val'},{number % 2},0")
    (folder / "labels.csv").write_text("\n".join(rows))
    return str(folder / "labels.csv")


@pytest.mark.slow
def test_a_cataract_recipe_learns_and_its_model_is_compared_and_evaluated(tmp_path, capsys):
    model = tmp_path / "ours"
    command = ["train", label_table(tmp_path, 28), "--recipe", "cataract-bcnn", "--output", str(model)]
    assert main([*command, "--dropout", "0.3"]) == 2
    assert "--dropout does not apply" in capsys.readouterr().err
    assert main([*command, "--epochs", "40", "--draws", "7"]) == 0
    assert Model.load(model).card.methods["mfvi"].heads["cataract"].settings["draws"] == 7
    assert saved_comparison(model).notes.tuned_on_held_out
    ours = Grader(model, draws=10)
    assert ours.grade(tmp_path / "1.png").cataract.mean > 0.8
    assert ours.grade(tmp_path / "0.png").cataract.mean < 0.2
    assert len(ours.model.history.curves["mfvi"]["cataract"]) == 41

    (tmp_path / "new/cataract").mkdir(parents=True)
    (tmp_path / "new/cataract/a.png").write_bytes(encoded(retina()[::-1]))
    options = ["--model", str(model), "--draws", "2", "--output", str(tmp_path / "out")]
    assert main(["evaluate", str(tmp_path / "new"), *options]) == 0


@pytest.mark.slow
def test_the_backbones_recipe_makes_weights_that_heads_can_be_built_on(tmp_path, monkeypatch):
    folder, labels = Path(__file__).parents[2] / "backbone", label_table(tmp_path, 4)
    monkeypatch.syspath_prepend(folder)

    def train(output, *options):
        arguments = [labels, "densenet", output, "--steps", 2, "--batch", 2, "--side", 64, *options]
        monkeypatch.setattr(sys, "argv", ["train.py", *map(str, arguments)])
        runpy.run_path(str(folder / "train.py"), run_name="__main__")
        return Backbone.read(output).layers["dr_grade"][0]

    start = tmp_path / "first"
    first = train(start, "--imagenet", START)
    second = train(tmp_path / "second", "--start", start, "--teachers", f"densenet:{start}")
    assert 0 < (first - second).abs().max() < 0.01
