from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision
from pytorch_grad_cam import HiResCAM
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import conv2d, softplus

from posterior_pole import Grader, Photograph
from posterior_pole.imaging.paper_preprocessing import for_retinopathy
from posterior_pole.inference.feature_grader import FeatureGrader
from posterior_pole.inference.network_predictor import NetworkPredictor
from posterior_pole.inference.saliency.targets import TARGETS
from posterior_pole.models.bundle import Model
from posterior_pole.models.card import NetworkCard
from posterior_pole.models.paper_layers import Variational, drawing, total_kl
from posterior_pole.models.paper_networks import build_network
from posterior_pole.models.priors import NormalPrior
from posterior_pole.models.shipped import shipped_models
from posterior_pole.options import Recipe
from support import diseased, retina


def test_kl_is_the_closed_form_summed_over_nested_layers():
    layers = [
        Variational(nn.Conv2d(2, 3, 3), NormalPrior(0.5), 0.1),
        Variational(nn.Linear(4, 2), NormalPrior(2), 0.3),
    ]
    nested = nn.Sequential(nn.ModuleDict({"deep": nn.Sequential(layers[0])}), nn.ReLU(), layers[1])
    expected = sum(
        kl_divergence(Normal(mean, scale), Normal(0, prior)).sum()
        for layer, scale, prior in zip(layers, (0.1, 0.3), (0.5, 2), strict=True)
        for mean in layer.layer.parameters()
    )
    assert total_kl(nested, torch.Generator()).item() == pytest.approx(expected.item(), rel=1e-4)


def test_every_convolution_of_the_variational_densenet_is_variational():
    network = build_network(NetworkCard(Recipe.DENSENET_MFVI))
    wrapped = {id(one.layer) for one in network.modules() if isinstance(one, Variational)}
    assert wrapped == {id(one) for one in network.modules() if isinstance(one, nn.Conv2d | nn.Linear)}
    assert len(wrapped) == 121


@pytest.mark.parametrize(
    ("estimator", "copies"), [("flipout", 1), ("flipout", 100), ("reparameterisation", 1)]
)
@torch.no_grad()
def test_both_estimators_give_a_convolution_its_exact_mean_and_variance(estimator, copies):
    generator = torch.Generator().manual_seed(0)
    layer, picture = (
        Variational(nn.Conv2d(2, 3, 3, padding=1), NormalPrior(1), 0.2),
        torch.randn(1, 2, 4, 4, generator=generator),
    )
    with drawing(generator, estimator):
        draws = torch.cat([layer(picture.expand(copies, -1, -1, -1)) for _ in range(4000 // copies)])
    variance = conv2d(picture**2, softplus(layer.raw_scale["weight"]) ** 2, padding=1) + 0.2**2
    np.testing.assert_allclose(draws.mean(0), layer(picture)[0], atol=0.07)
    np.testing.assert_allclose(draws.var(0), variance[0], rtol=0.1)


@pytest.mark.parametrize("recipe", [Recipe.DENSENET_MC_DROPOUT, Recipe.DENSENET_MFVI, Recipe.CATARACT_BCNN])
def test_draws_differ_and_repeat_while_batch_norm_stays_frozen(recipe):
    card = NetworkCard(recipe, dropout=0.2)
    network = build_network(card)
    before, network_predictor = (
        {name: one.clone() for name, one in network.state_dict().items()},
        NetworkPredictor(card, network, 2),
    )
    with ThreadPoolExecutor(2) as threads:
        first, again = threads.map(network_predictor.draws, [None] * 2, [retina(448)] * 2)
    assert not np.array_equal(*first)
    np.testing.assert_array_equal(first, again)
    assert all(torch.equal(before[name], one) for name, one in network.state_dict().items())


def test_the_densenet_and_its_map_are_torchvisions_and_the_packages():
    weights, card = (
        Model.load("paper-mc-dropout").network.tensors(),
        NetworkCard(Recipe.DENSENET_DETERMINISTIC),
    )
    theirs, ours = (
        torchvision.models.densenet121(num_classes=5).eval(),
        NetworkPredictor.of(card, weights, 2, "cpu", half=False),
    )
    theirs.load_state_dict(weights)
    framed = diseased(side=448)
    picture = torchvision.transforms.functional.to_tensor(for_retinopathy(framed))
    picture = torchvision.transforms.functional.normalize(
        picture, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    )[None]
    np.testing.assert_allclose(ours.draws(None, framed), theirs(picture).softmax(1).detach(), atol=1e-4)

    def log_odds(logits):
        return logits[2:].logsumexp(0) - logits[:2].logsumexp(0)

    theirs.features.add_module("copy", nn.ReLU())
    theirs.features.add_module("spare", nn.Hardtanh(0, 1e9))  # torchvision's last ReLU works in place.
    expected = HiResCAM(theirs, [theirs.features.copy])(picture, [log_odds])[0][16::32, 16::32]
    found = ours.maps_by_draw(framed, TARGETS["referable"], "hirescam")[0]
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.99


def test_ben_grahams_filter_removes_even_light_and_quadruples_detail():
    flat = np.full((448, 448, 3), 90, np.uint8)
    flat[200:204, 200:204] = 100
    filtered = for_retinopathy(flat)
    assert (filtered[10, 10, 0], filtered[100, 100, 0]) == (128, 168)


@pytest.mark.parametrize("name", [name for name in shipped_models() if name != "screening"])
def test_a_papers_model_replaces_only_its_own_output(name):
    paper, picture = Grader(name, draws=3), Photograph(diseased())
    card, theirs = paper.model.card, paper.grade(picture)
    methods = {card.network.gates: card.methods[card.default_method]}
    heads_alone = replace(paper.model, card=replace(card, network=None, methods=methods), network=None)
    ours = FeatureGrader(heads_alone, method=card.network.gates).regrade(theirs)
    same = {"dr_grade": np.array_equal(ours.retinopathy.draws, theirs.retinopathy.draws)}
    same |= {
        finding: np.array_equal(one.draws, theirs.findings[finding].draws)
        for finding, one in ours.findings.items()
    }
    assert [task for task, kept in same.items() if not kept] == list(paper.model.card.own_tasks)
    target, probability = (
        ("cataract", theirs.cataract)
        if paper.model.card.own_tasks == ("cataract",)
        else ("referable", theirs.referable)
    )
    assert paper.explain(theirs, target).cells.max() <= probability.mean + 0.05
    assert np.isfinite(paper.disagreement(theirs, target).cells).all()
    assert paper.grade(Photograph(retina()[..., [1, 1, 1]])).decision in ("not_fundus", "ungradable")


@pytest.mark.parametrize("name", shipped_models())
def test_no_shipped_model_clears_what_is_more_likely_than_not(name):
    for card in Model.load(name).card.methods.values():
        assert max(card.policy.possible_retinopathy, card.policy.possible_cataract) <= 0.5
        assert card.policy.urgent >= 0.05
