import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from torch.distributions import Normal, kl_divergence

from posterior_pole.models.head_layers import DropoutLinear, VariationalLinear
from posterior_pole.models.priors import NormalPrior, SpikeAndSlabPrior

WEIGHT, BIAS = torch.tensor([[0.5, -1.0, 2.0], [1.0, 0.3, -0.2]]), torch.tensor([0.1, -0.4])
INPUT = torch.tensor([1.0, 2.0, -0.5])
scales = st.floats(0.01, 5)


def seeded():
    return torch.Generator().manual_seed(0)


@given(st.floats(-3, 3), scales, scales)
def test_the_normal_priors_divergence_is_pytorchs(mean, scale, prior):
    ours = NormalPrior(prior).kl(torch.full((4,), mean), torch.full((4,), scale), seeded())
    expected = 4 * kl_divergence(Normal(mean, scale), Normal(0, prior))
    torch.testing.assert_close(ours, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("mean", "scale"), [(0, 1), (3, 0.2), (-8, 4)])
def test_the_spike_and_slabs_divergence_agrees_with_quadrature(mean, scale):
    def integrand(w):
        prior = (stats.norm.pdf(w, 0, 1) + stats.norm.pdf(w, 0, 10)) / 2
        return stats.norm.pdf(w, mean, scale) * (stats.norm.logpdf(w, mean, scale) - math.log(prior))

    exact, _ = integrate.quad(integrand, mean - 9 * scale, mean + 9 * scale)
    prior = SpikeAndSlabPrior(1, 10, samples=200_000)
    assert prior.kl(torch.tensor([float(mean)]), torch.tensor([float(scale)]), seeded()) == pytest.approx(
        exact, abs=0.01
    )


LAYERS = {
    "flipout": (
        VariationalLinear(WEIGHT, BIAS, NormalPrior(1), 0.3, "flipout"),
        (0.3 * INPUT).square().sum(),
    ),
    "reparameterisation": (
        VariationalLinear(WEIGHT, BIAS, NormalPrior(1), 0.3, "reparameterisation"),
        (0.3 * INPUT).square().sum(),
    ),
    "dropout": (DropoutLinear(WEIGHT, BIAS, 1, rate=0.2), (WEIGHT * INPUT).square().sum(1) * 0.2 / 0.8),
}


@pytest.mark.parametrize("name", LAYERS)
@torch.no_grad()
def test_a_layer_and_its_heads_draws_have_the_closed_form_mean_and_variance(name):
    layer, variance = LAYERS[name]
    generator = seeded()
    passes = torch.cat([layer(INPUT[None], generator) for _ in range(5000)])
    for logits in (passes, layer.head().draw(5000, seed=0).logits(INPUT)):
        torch.testing.assert_close(logits.mean(0), WEIGHT @ INPUT + BIAS, atol=0.05, rtol=0)
        torch.testing.assert_close(logits.var(0), variance.expand(2), atol=0, rtol=0.08)


def test_only_flipout_gives_the_cases_of_a_batch_their_own_noise():
    batch = INPUT.expand(50, 3)
    assert LAYERS["flipout"][0](batch, seeded()).std(0).min() > 0.1
    assert LAYERS["reparameterisation"][0](batch, seeded()).std(0).max() < 1e-5


def test_a_deterministic_head_has_one_draw():
    classifiers = DropoutLinear(WEIGHT, BIAS, 1, rate=0).head().draw(300, seed=0)
    torch.testing.assert_close(classifiers.logits(INPUT), (WEIGHT @ INPUT + BIAS)[None])


def test_a_posterior_equal_to_its_prior_has_no_penalty():
    assert VariationalLinear(WEIGHT, BIAS, NormalPrior(0.3), 0.3).penalty(seeded()).item() == pytest.approx(
        0, abs=1e-6
    )
