import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from posterior_pole import Grader
from posterior_pole.cli.main import main
from posterior_pole.errors import ModelError
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.options import Recipe
from posterior_pole.progress import untracked
from posterior_pole.training.heads.backbone import Backbone
from posterior_pole.training.papers.dataset import PictureDataset
from posterior_pole.training.papers.trainer import PAPERS, fit_network, search_dropout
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
    assert pictures(4).balanced(4000, torch.Generator().manual_seed(0))[1].float().mean() == pytest.approx(
        0.5, abs=0.03
    )


@pytest.mark.parametrize(("recipe", "side"), [(Recipe.CATARACT_BCNN, 75), (Recipe.DENSENET_MC_DROPOUT, 32)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, recipe, side):
    plan, some = replace(PAPERS[recipe], epochs=2, batch=4, prior="spike-and-slab"), pictures(side)

    def cut_short(steps, **_):
        yield from list(steps)[:3]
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
    assert (taken, again) == ([3, 4, 5, 6], curve)
    assert all(torch.equal(one, resumed.state_dict()[name]) for name, one in whole.state_dict().items())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_a_network_learns_on_cuda():
    some = pictures(64)
    _, curve = fit_network(replace(PAPERS[Recipe.DENSENET_MFVI], epochs=30), some, some, device="cuda")
    assert curve[-1]["val_loss"] < curve[0]["val_loss"]


def test_the_search_keeps_to_the_papers_range():
    some = pictures(32, count=4)
    plan = replace(PAPERS[Recipe.DENSENET_MC_DROPOUT], epochs=10, batch=4)
    assert 0.2 <= search_dropout(plan, some, some, {}, 2, "cpu", untracked) <= 0.5


@pytest.fixture
def hazy(tmp_path):
    for number in range(36):
        pixels = np.rot90(retina(300 + number), number)
        if number % 2:
            pixels = cv2.addWeighted(
                pixels, 0.3, np.uint8(pixels.any(axis=2, keepdims=True) * [200, 190, 150]), 0.7, 0
            )
        folder = tmp_path / "set" / ("cataract" if number % 2 else "normal")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.png").write_bytes(encoded(pixels))
    return tmp_path / "set"


def test_a_cataract_recipe_learns_and_its_model_grades_and_evaluates(hazy, tmp_path, capsys):
    command = [
        "train",
        str(hazy),
        "--recipe",
        "cataract-bcnn",
        "--output",
        str(tmp_path / "ours"),
        "--epochs",
        "25",
    ]
    assert main([*command, "--dropout", "0.3"]) == 2
    assert "--dropout does not apply" in capsys.readouterr().err
    assert main(command) == 0
    ours = Grader(tmp_path / "ours", draws=10)
    assert (
        ours.grade(hazy / "cataract/1.png").cataract.mean
        > 0.8
        > 0.2
        > ours.grade(hazy / "normal/0.png").cataract.mean
    )
    assert len(ours.model.history.curves["mfvi"]["cataract"]) == 26

    (tmp_path / "new/cataract").mkdir(parents=True)
    (tmp_path / "new/cataract/a.png").write_bytes(encoded(retina()[::-1]))
    assert (
        main(
            [
                "evaluate",
                str(tmp_path / "new"),
                "--model",
                str(tmp_path / "ours"),
                "--output",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )


def test_the_backbones_recipe_makes_weights_that_heads_can_be_built_on(hazy, tmp_path):
    script = [sys.executable, Path(__file__).parents[2] / "backbone/train.py", hazy, "densenet"]
    small = ["--steps", "2", "--batch", "4", "--side", "64"]
    subprocess.run([*script, tmp_path / "first", *small, "--imagenet", START], check=True)
    taught = ["--start", tmp_path / "first", "--teachers", f"densenet:{tmp_path / 'first'}"]
    subprocess.run([*script, tmp_path / "second", *small, *taught], check=True)
    first, second = (Backbone.read(tmp_path / name).layers["dr_grade"][0] for name in ("first", "second"))
    assert 0 < (first - second).abs().max() < 0.01
