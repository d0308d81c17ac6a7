from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from pytorch_grad_cam import GradCAM, HiResCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

from posterior_pole import Photograph
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.saliency.targets import TARGETS
from posterior_pole.models.trunk import Trunk
from support import bordered, diseased, retina


@pytest.fixture(scope="module")
def sick(grader):
    return grader.grade(Photograph(diseased()))


@pytest.mark.parametrize(("method", "package"), [("gradcam", GradCAM), ("hirescam", HiResCAM)])
def test_a_map_is_the_packages_on_the_whole_network(grader, sick, method, package):
    space, head = grader.model.space, grader.model.heads["deterministic"]["dme"]

    class Whole(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.trunk = Trunk.frozen(grader.model.trunk.tensors()).requires_grad_()

        def forward(self, pictures):
            pooled = self.trunk(pictures.permute(0, 2, 3, 1)).clamp(min=1e-6).pow(3).mean((2, 3)).pow(1 / 3)
            return (pooled - space.mean) / space.deviation @ head.weight.T + head.bias

    network = Whole()
    pixels = torch.tensor(frame(Photograph(diseased()), Framing()).pixels).permute(2, 0, 1)[None]
    expected = package(network, [network.trunk.features])(pixels, [ClassifierOutputTarget(0)])[0]
    ours = grader.using("deterministic").explain(sick, "dme", method).cells
    assert np.corrcoef(ours.ravel(), expected[16::32, 16::32].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("around", [(0.7, 0.3), (0.35, 0.75)])
def test_the_peak_lies_on_the_lesions_of_an_off_centre_photograph(grader, around):
    pixels = bordered(diseased(around), 150, 20, 420, 60)
    values = grader.explain(grader.grade(Photograph(pixels))).resized(*pixels.shape[:2])
    peak = np.unravel_index(values.argmax(), values.shape)
    assert peak == pytest.approx((150 + 700 * around[1], 420 + 700 * around[0]), abs=75)


def test_a_map_is_only_as_strong_as_the_probability(grader, sick):
    assert grader.explain(grader.grade(Photograph(retina())), "referable").cells.max() < 0.15
    assert grader.explain(sick, "referable").cells.max() == pytest.approx(sick.referable.mean, abs=1e-3)


def test_threads_get_their_own_maps_for_every_target(grader, sick):
    jobs = [(result, target) for result in (sick, grader.grade(Photograph(retina()))) for target in TARGETS]
    expected = [grader.explain(*job).cells for job in jobs]
    assert np.isfinite(expected).all()
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda job: grader.explain(*job).cells, jobs * 3))
    np.testing.assert_allclose(found, expected * 3, atol=1e-5)


def test_maps_work_inside_a_callers_inference_mode(grader, sick):
    with torch.inference_mode():
        inside = grader.explain(grader.grade(Photograph(diseased()))).cells
    np.testing.assert_allclose(inside, grader.explain(sick).cells, atol=1e-3)


@pytest.mark.parametrize("method", ["mc-dropout", "mfvi"])
def test_disagreement_is_the_spread_of_the_packages_map_of_each_draw(grader, sick, method):
    without_damage = replace(grader.model, card=replace(grader.model.card, damage={}))
    few = FeatureGrader(without_damage, method=method, draws=6)
    classifiers = few.model.heads[method]["dr_grade"].draw(6, seed=0)

    class OneDraw(torch.nn.Module):
        def __init__(self, weight):
            super().__init__()
            self.tap, self.weight = torch.nn.Identity(), torch.nn.Parameter(weight)

        def forward(self, cells):
            pooled = self.tap(cells).clamp(min=1e-6).pow(3).mean((2, 3)).pow(1 / 3)
            logits = few.model.space.standardise(pooled) @ self.weight.T + classifiers.bias
            return (logits[:, 3:].logsumexp(1) - logits[:, :3].logsumexp(1))[:, None]

    maps = []
    for network in map(OneDraw, classifiers.weight):
        cells = sick.embedding.feature_map[None].float().requires_grad_()
        shape = HiResCAM(network, [network.tap])(cells, [ClassifierOutputTarget(0)])[0]
        maps.append(shape * network(cells).sigmoid().item())
    expected = np.minimum(1, np.std(maps, axis=0) / 0.25)
    assert expected.max() > 0.005
    np.testing.assert_allclose(few.disagreement(sick, "severe").cells, expected, atol=1e-4)


def test_one_draw_never_disagrees(grader, sick):
    assert not grader.using("deterministic").disagreement(sick).cells.any()


def test_a_layer_over_the_photograph_is_the_overlay(grader, sick):
    heatmap, pixels = grader.explain(sick), diseased()
    stacked = Image.alpha_composite(
        Image.fromarray(pixels).convert("RGBA"), Image.fromarray(heatmap.layer(700))
    )
    np.testing.assert_allclose(np.asarray(stacked)[..., :3], heatmap.over(pixels, 1).astype(int), atol=2)
