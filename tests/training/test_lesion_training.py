from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from scipy.special import expit
from torchvision.models import resnet18

from posterior_pole import Photograph
from posterior_pole.cli.main import main
from posterior_pole.errors import LabelError
from posterior_pole.inference.lesions.confidence import evidence_for, probabilities_of
from posterior_pole.inference.lesions.finder import LesionFinder
from posterior_pole.inference.lesions.regions import Region
from posterior_pole.models.lesions.bundle import Band, Confidence
from posterior_pole.training.lesions import pipeline
from posterior_pole.training.lesions.augmentation import lifted_lesions
from posterior_pole.training.lesions.calibration import (
    CLEAN_SHARE,
    exudate_count_auc,
    fit_confidence,
    mild_eyes,
    reliability,
    with_threshold,
)
from posterior_pole.training.lesions.crops import Crops, Pool, Random
from posterior_pole.training.lesions.loop import loss
from posterior_pole.training.lesions.pictures import Masked, healthy_rows, read_masked
from posterior_pole.training.lesions.schedule import in_minutes
from support import bordered, retina

COLOURS = [(120, 20, 20), (90, 10, 10), (250, 240, 90), (240, 220, 200)]


@pytest.fixture
def masks(tmp_path):
    """Source `a` marks every kind, and source `b` only exudates, although it shows the others too."""
    folder, pixels = tmp_path / "masks", bordered(retina(256), left=60, right=20)
    folder.mkdir()
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for number, colour in enumerate(COLOURS, 1):
        place = np.s_[100:124, 90 + 36 * number : 114 + 36 * number]
        pixels[place], mask[place] = colour, number
    for name in ("a_1", "a_2", "a_3", "b_1"):
        Image.fromarray(pixels).save(folder / f"{name}.png")
        Image.fromarray(mask if name[0] == "a" else mask * (mask == 3)).save(folder / f"{name}_mask.png")
    return folder


def test_masks_are_framed_with_their_pictures_and_say_only_what_their_source_marks(masks):
    pictures = read_masked(masks, 320)
    assert [picture.held_out for picture in pictures] == [False, False, True, False]
    assert [picture.marked for picture in pictures[2:]] == [(True,) * 4, (False, False, True, False)]
    for number, colour in enumerate(COLOURS, 1):
        difference = np.abs(pictures[0].pixels[pictures[0].mask == number] - np.array(colour)).max(axis=1)
        assert np.mean(difference < 60) > 0.95


def test_masks_that_cannot_train_a_model_are_refused(masks):
    (masks / "a_3_mask.png").unlink()
    with pytest.raises(LabelError, match="three pictures and all four kinds"):
        read_masked(masks, 64)
    Image.new("RGB", (336, 256)).save(masks / "a_3_mask.png")
    with pytest.raises(LabelError, match=r"a_3_mask\.png: .* one 8-bit channel"):
        read_masked(masks, 64)


def test_only_an_eye_of_grade_0_without_a_disease_that_mimics_retinopathy_is_a_negative():
    table = pd.DataFrame(
        {"dr_grade": [0, 0, 2, np.nan], "amd": [np.nan, 1, 0, 0]}
        | dict.fromkeys(["other_disease", "not_fundus"], np.nan)
    )
    assert list(healthy_rows(table).index) == [0]


def test_a_crops_masks_turn_with_its_pixels_and_lifted_lesions_leave_the_retina_behind(masks):
    random = Random(0, torch.device("cpu"))
    pool = Pool.of_masked(read_masked(masks, 256)[:1], random)
    crops = pool.crops(12, 96, 0.4, random)
    exudates = crops.pixels.permute(0, 2, 3, 1)[crops.masks[:, 2] > 0.99]
    assert exudates.median(0).values.tolist() == pytest.approx(COLOURS[2], abs=2)
    green, mask = lifted_lesions(pool).pixels[0, 1], pool.masks[0] > 0
    assert green[mask[1]].median() < -0.2 < 0.2 < green[mask[2]].median()
    assert not green[160:].any()


def test_a_kind_that_a_mask_does_not_mark_teaches_nothing():
    logits = torch.zeros(1, 4, 8, 8, requires_grad=True)
    crops = Crops(torch.zeros(1, 3, 8, 8), torch.zeros(1, 4, 8, 8), torch.tensor([[0.0, 0, 1, 0]]))
    loss(logits, crops, torch.ones(4)).backward()
    assert logits.grad.flatten(2).any(2).tolist() == [[False, False, True, False]]


def test_calibration_recovers_known_chances_and_keeps_healthy_eyes_clean():
    random = np.random.default_rng(0)

    def eye():
        pixels = [np.arange(area) for area in random.integers(1, 60, random.integers(0, 20))]
        return [Region(random.integers(4), one, one, random.uniform(0.3, 1)) for one in pixels]

    def chances(regions):
        return expit(evidence_for(regions) @ [1, 0.5, 0.5] - 3 + [one.kind / 2 for one in regions])

    eyes = [eye() for _ in range(800)]
    confidence = fit_confidence([(one, 1.0 * (random.uniform(size=len(one)) < chances(one))) for one in eyes])
    errors = np.concatenate([probabilities_of(one, confidence) - chances(one) for one in eyes])
    assert np.abs(errors).mean() < 0.02
    threshold = with_threshold(confidence, eyes).confident_from
    clean = [(probabilities_of(one, confidence) < threshold).all() for one in eyes]
    assert np.mean(clean) == pytest.approx(CLEAN_SHARE, abs=0.01)


BY_PEAK = Confidence([[1, 0, 0]] * 4, [0] * 4, confident_from=0.5)
"""This gives each region the probability of its peak."""


def spots(*peaks, kind=2):
    return [Region(kind, np.arange(3), np.arange(3), peak) for peak in peaks]


def test_a_mild_eye_is_a_healthy_one_with_a_few_true_lesions():
    masked = [(spots(0.9, 0.91, 0.92, 0.93, 0.4, 0.5), np.array([1, 1, 1, 1, 0, np.nan]))]
    for (regions, answers), own in zip(mild_eyes(masked, [spots(0.3), []], 0), (1, 0), strict=True):
        assert answers.tolist() == [0] * own + [1] * 3
        assert [region.peak > 0.8 for region in regions] == answers.tolist()


def test_reliability_counts_only_the_regions_that_are_shown_and_were_judged():
    eye = spots(0.1, 0.3, 0.85, 0.95, 0.9), np.array([1, 0, 1, 0, np.nan])
    assert reliability([eye], BY_PEAK) == [
        Band(0.2, 0.4, 1, pytest.approx(0.3), 0),
        Band(0.8, 1, 2, pytest.approx(0.9), 0.5),
    ]


def test_the_exudate_count_is_of_confident_exudates_and_is_scored_only_where_some_eyes_have_none():
    eyes = [("a_1", 3, spots(0.9)), ("a_2", 3, spots(0.4)), ("a_3", 1, spots(0.9, kind=1)), ("b_1", 3, [])]
    pictures = [Masked(name, None, np.full((2, 2), number)) for name, number, _ in eyes]
    assert exudate_count_auc(pictures, [regions for *_, regions in eyes], BY_PEAK) == {"a": 0.75}


def test_training_by_the_clock_begins_with_its_first_step_and_ends_on_time():
    now, shares = 0, []
    schedule = in_minutes(2, clock=lambda: now)
    now += 500
    for share in schedule:
        shares.append(share)
        now += 5
    assert shares == pytest.approx(np.arange(24) / 24)


@pytest.mark.slow
def test_the_command_trains_a_model_that_finds_lesions(masks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "SIDE", 96)
    save_file(resnet18().state_dict(), "start.safetensors")
    for number in range(3):
        Image.fromarray(np.rot90(retina(256), number)).save(f"{number}.png")
    # Calibration needs some false regions, so one eye that is called healthy has the spots too.
    rows = "0.png,train,0", "1.png,train,2", "2.png,val,0", "masks/a_1.png,val,0"
    Path("labels.csv").write_text("\n".join(["file,split,dr_grade", *rows]))
    options = "--output model --start start.safetensors --steps 120 --device cpu"
    assert main(["train-lesions", "labels.csv", "masks", *options.split()]) == 0

    options = "--output further --resume model --steps 5 --seed 1 --device cpu"
    assert main(["train-lesions", "labels.csv", "masks", *options.split()]) == 0

    finder = LesionFinder(Path("further"), "cpu")
    assert finder.card.steps == 125
    assert finder.card.held_out.pixel_average_precision["a"]["exudate"] > 0.5
    exudates = finder.find(Photograph(np.asarray(Image.open(masks / "a_3.png")))).maps["exudate"]
    assert exudates.resized(256, 336)[100:124, 198:222].max() == pytest.approx(exudates.cells.max(), rel=0.1)
