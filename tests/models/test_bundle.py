import hashlib
import json

import pytest
import torch

from posterior_pole.errors import ModelError
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import read_card
from posterior_pole.models.shipped import SHIPPED


@pytest.fixture
def folder(tmp_path):
    Model.load().save(tmp_path / "copy")
    return tmp_path / "copy"


def test_a_saved_model_is_the_same_byte_for_byte(folder):
    for name in (
        "card.json",
        "curves.json",
        *(f"{part}.safetensors" for part in ("trunk", "heads", "learnt")),
    ):
        assert (folder / name).read_bytes() == (SHIPPED / "screening" / name).read_bytes()
    assert Model.load(folder).version == Model.load().version


def test_a_model_is_never_saved_over_another(folder):
    with pytest.raises(ModelError, match="not empty"):
        Model.load().save(folder)


@pytest.mark.parametrize("name", ["trunk.safetensors", "heads.safetensors", "card.json"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-4] + b"oops")
    with pytest.raises(ModelError, match=f"{name}: it is damaged"):
        Model.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card: card.update(format=3), "newer release"),
        (lambda card: card["tasks"].update(drusen={"classes": 2, "seed": 9}), "newer release"),
        (lambda card: card["methods"]["mfvi"]["policy"].update(refer=26), "refer is 26"),
    ],
)
def test_a_card_that_cannot_be_trusted_is_refused(folder, change, message):
    card = json.loads((folder / "card.json").read_text())
    change(card)
    (folder / "card.json").write_text(json.dumps(card))
    with pytest.raises(ModelError, match=message):
        Model.load(folder)


def test_an_unknown_model_is_answered_with_the_known_ones():
    with pytest.raises(ModelError, match="paper-mc-dropout, screening or a folder"):
        Model.load("densenet")


def test_the_no_method_did_clearly_better_on_val_than_the_default():
    card = Model.load().card
    losses = {method: one.heads["dr_grade"].validation["log_loss"] for method, one in card.methods.items()}
    assert losses[card.default_method] < min(losses.values()) + 0.01


def test_a_pickle_is_never_opened_even_if_the_card_vouches_for_it(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save(Trap(), folder / "heads.safetensors")
    card = json.loads((folder / "card.json").read_text())
    card["sha256"]["heads.safetensors"] = hashlib.sha256(
        (folder / "heads.safetensors").read_bytes()
    ).hexdigest()
    (folder / "card.json").write_text(json.dumps(card))
    with pytest.raises(ModelError, match=r"heads\.safetensors: it is not a safetensors file"):
        Model.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("change", "decides"),
    [
        (lambda card: card["credits"].append("."), False),
        (lambda card: card.update(description="", terms="", pictures={}), False),
        (lambda card: card["methods"]["mfvi"]["heads"]["amd"].update(validation={}, settings={}), False),
        (lambda card: card.update(methods=dict(reversed(card["methods"].items()))), False),
        (lambda card: card["methods"]["mfvi"]["policy"].update(refer=0.3), True),
        (lambda card: card["tasks"]["amd"].update(seed=99), True),
        (lambda card: card["framing"].update(quality=80), True),
        (lambda card: card["sha256"].update({"heads.safetensors": "0"}), True),
        (lambda card: card.update(default_method="deterministic"), True),
    ],
)
def test_a_version_covers_only_what_decides(tmp_path, change, decides):
    card = json.loads((SHIPPED / "screening" / "card.json").read_text())
    change(card)
    (tmp_path / "card.json").write_text(json.dumps(card))
    assert (read_card(tmp_path).version != read_card(SHIPPED / "screening").version) == decides


def test_a_models_seeds_come_from_its_card(folder):
    card = json.loads((folder / "card.json").read_text())
    card["tasks"] = dict(reversed(card["tasks"].items()))
    card["tasks"]["amd"]["seed"] = 99
    (folder / "card.json").write_text(json.dumps(card))
    features = Model.load().space.mean + 0.01
    shipped, edited = (FeatureGrader(model).predictor.by_task for model in ("screening", folder))
    same = [task for task in shipped if (shipped[task].draws(features) == edited[task].draws(features)).all()]
    assert set(shipped) - set(same) == {"amd"}
