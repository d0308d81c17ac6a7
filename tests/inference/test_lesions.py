from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
import torch
from scipy import ndimage

import dusty
from posterior_pole import Photograph, UnreadableFileError, Upload, learn_profiles
from posterior_pole.errors import ModelError
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.lesions import finder
from posterior_pole.inference.lesions.dust import dust_mask, without_dust
from posterior_pole.inference.lesions.found import COLOURS, Lesion, Lesions
from posterior_pole.inference.lesions.overlay import overlay
from posterior_pole.inference.lesions.regions import EDGE, find_regions
from posterior_pole.inference.lesions.segmenter import TorchSegmenter, on_retina, open_segmenter
from posterior_pole.models.lesions.bundle import LESION_CARD, LesionModel
from posterior_pole.models.lesions.network import LesionNetwork
from posterior_pole.terms import LESIONS
from support import bordered, diseased, retina

BLUE = (60, 60, 250)


@pytest.fixture
def finder_of_blue(monkeypatch):
    """A finder whose network takes whatever is blue for a haemorrhage, so that the truth is known."""

    def segment(pixels):
        probabilities = np.zeros((4, *pixels.shape[:2]), np.float32)
        probabilities[1] = pixels[..., 2] > 145
        return probabilities

    monkeypatch.setattr(finder, "open_segmenter", lambda *_: segment)
    return finder.LesionFinder()


def lesion(kind, probability=0.9, centre=(0, 0)):
    return Lesion(kind, (), centre, 1, probability, confident=probability > 0.5)


@pytest.mark.parametrize("seed", range(5))
def test_regions_are_the_connected_patches_that_scipy_finds(seed):
    probabilities = np.zeros((4, 40, 40), np.float32)
    probabilities[2] = np.random.default_rng(seed).uniform(0, 0.4, (40, 40))
    labels, count = ndimage.label(probabilities[2] >= EDGE, np.ones((3, 3)))
    regions = find_regions(probabilities)
    assert len(regions) == count
    for region in regions:
        patch = labels == labels[region.rows[0], region.columns[0]]
        assert (region.kind, len(region.rows), region.peak) == (2, patch.sum(), probabilities[2][patch].max())


def test_a_spot_that_could_be_either_red_lesion_is_one_lesion():
    probabilities = np.zeros((4, 9, 9), np.float32)
    probabilities[0, 3:6, 3:6], probabilities[1, 3:6, 3:6] = 0.4, 0.5
    (region,) = find_regions(probabilities)
    assert (region.kind, region.peak) == (1, pytest.approx(0.7))


@pytest.mark.parametrize(("height", "width", "left"), [(600, 600, 0), (1500, 2300, 420), (2100, 1700, 0)])
def test_outlines_and_maps_land_on_the_photographs_own_pixels(finder_of_blue, height, width, left):
    pixels, radius = np.zeros((height, width, 3), np.uint8), int(0.55 * min(height, width))
    cv2.circle(pixels, (left + radius, height // 2), radius, (180, 90, 40), cv2.FILLED)
    x, y, side = left + radius // 2, height // 3, height // 50
    pixels[y : y + side, x : x + side] = BLUE
    lesions = finder_of_blue.find(Photograph(pixels))

    (found,) = lesions.found
    assert (lesions.width, lesions.height, found.kind) == (width, height, "haemorrhage")
    assert found.centre == pytest.approx((x + side / 2, y + side / 2), abs=1)
    assert found.size == pytest.approx(side, abs=2)
    for corner in [(x, y), (x + side, y), (x, y + side), (x + side, y + side)]:
        assert 0.5 < cv2.pointPolygonTest(np.float32(found.outline), corner, measureDist=True) < side / 2
    mapped, truth = lesions.maps["haemorrhage"].resized(height, width) > 0.5, pixels[..., 2] == BLUE[2]
    assert (mapped & truth).sum() / (mapped | truth).sum() > 0.9


@pytest.mark.parametrize("radius", [2, 5, 30])
def test_an_overlay_draws_around_a_lesion_and_never_on_it_or_its_neighbour(finder_of_blue, radius):
    pixels = np.full((1280, 1280, 3), (180, 90, 40), np.uint8)
    cv2.circle(pixels, (500, 400), radius, BLUE, cv2.FILLED)
    cv2.circle(pixels, (508 + radius, 400), 4, BLUE, cv2.FILLED)
    drawn = overlay(pixels, finder_of_blue.find(Photograph(pixels)))[:1280]
    assert (drawn[pixels[..., 2] == BLUE[2]] == BLUE).all()
    assert (np.abs(drawn[340:460, 440:560] - np.array(COLOURS["haemorrhage"])).max(axis=2) < 70).any()


def test_nothing_is_found_in_the_surround_but_a_black_patch_of_retina_is_kept():
    pixels = np.full((400, 400, 3), 6, np.uint8)
    cv2.circle(pixels, (200, 200), 190, (180, 90, 40), cv2.FILLED)
    pixels[180:220, 180:220] = 0
    probabilities = on_retina(lambda _: np.ones((4, 400, 400), np.float32), pixels)
    radii = np.hypot(*(np.indices((400, 400)) - 200))
    assert probabilities[:, radii < 175].all()
    assert not probabilities[:, radii > 192].any()


def test_only_confident_lesions_are_counted_and_the_kinds_take_turns_among_the_most_telling():
    dots = [lesion("microaneurysm", probability) for probability in (0.99, 0.98, 0.3)]
    far, macular = lesion("exudate", 0.9, (500, 0)), lesion("exudate", 0.7, (90, 0))
    lesions = Lesions({}, (*dots, far, macular), 600, 600, fovea=(0, 0), disc_diameter=100)
    assert list(lesions.counts.values()) == [2, 0, 2, 0]
    assert list(lesions.doubtful_counts.values()) == [1, 0, 0, 0]
    assert lesions.most_telling() == [macular, dots[0], far, dots[1], dots[2]]
    assert replace(lesions, fovea=None).most_telling(2) == [dots[0], far]


def test_dust_erases_the_red_spot_on_it_but_no_larger_lesion_and_no_exudate():
    probabilities, dust = np.zeros((4, 60, 60), np.float32), np.zeros((60, 60), bool)
    dust[5:12, 5:12] = dust[35:42, 35:42] = dust[5:12, 45:52] = True
    probabilities[1, 30:55, 30:55] = probabilities[2, 7:10, 47:50] = 0.9
    expected = probabilities.copy()
    probabilities[0, 7:13, 7:10] = 0.9
    assert (without_dust(probabilities, dust) == expected).all()


def test_learnt_dust_is_placed_on_the_large_frame_of_that_camera_only():
    (profile,), framing = learn_profiles(dusty.eyes(40)), Framing(1280, None)
    framed = frame(Photograph(dusty.eye(99)), framing)
    mask = dust_mask(framed, [profile])
    for x, y in dusty.DUST:
        column, row = framed.placement.to_frame(x / dusty.WIDTH, y / dusty.HEIGHT)
        assert mask[int(1280 * row), int(1280 * column)]
    assert mask.mean() < 0.002
    assert not dust_mask(frame(Photograph(retina()), framing), [profile]).any()


def test_openvino_runs_the_network_that_pytorch_trained():
    model, pixels = LesionModel.load(), frame(Photograph(diseased()), Framing(320, None)).pixels
    network = LesionNetwork.frozen(model.trunk.tensors(), model.weights.tensors())
    expected = TorchSegmenter(network, torch.device("cpu"), half=False)(pixels)
    segment = open_segmenter(model.weights, model.trunk, 320, "cpu", half=False)
    np.testing.assert_allclose(segment(pixels), expected, rtol=0.005, atol=1e-7)


def test_a_model_whose_weights_or_card_were_changed_is_refused(tmp_path):
    model = LesionModel.load()
    assert len(model.weights.content) < 10**7
    model.save(tmp_path)
    assert LesionModel.load(tmp_path).card == model.card
    (tmp_path / "network.safetensors").write_bytes(model.weights.content[:-1])
    with pytest.raises(ModelError, match=r"network\.safetensors: it is not the file"):
        LesionModel.load(tmp_path)
    (tmp_path / LESION_CARD).write_text("{}")
    with pytest.raises(ModelError, match="missing or damaged"):
        LesionModel.load(tmp_path)


@pytest.mark.slow
def test_the_grader_outlines_painted_lesions_where_they_are(grader):
    lesions = grader.lesions(Photograph(bordered(diseased(around=(0.7, 0.35)), left=200, right=100)))
    assert list(lesions.maps) == list(lesions.counts) == list(LESIONS)
    assert lesions.counts["haemorrhage"] + lesions.doubtful_counts["haemorrhage"] >= 5
    assert lesions.counts["exudate"] >= 5
    middle = np.median([one.centre for one in lesions.found if one.confident], axis=0)
    assert middle == pytest.approx((200 + 490, 245), abs=25)
    healthy = grader.lesions(Photograph(retina())).counts
    assert healthy.pop("exudate") <= 1  # This false exudate is among the known faults in docs/lesions.md.
    assert not any(healthy.values())


@pytest.mark.slow
def test_what_is_no_fundus_has_no_lesions_and_what_is_no_picture_raises(grader):
    lesions = grader.lesions(Photograph(skimage.data.chelsea()))
    assert (lesions.found, lesions.disc, lesions.fovea) == ((), None, None)
    assert not lesions.maps["exudate"].cells.any()
    with pytest.raises(UnreadableFileError):
        grader.lesions(Upload("eye.jpg", b"text"))
