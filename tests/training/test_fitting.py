import pytest
import torch
from sklearn.linear_model import LogisticRegression

from posterior_pole.models.head_layers import DropoutLinear, VariationalLinear
from posterior_pole.models.priors import NormalPrior, SpikeAndSlabPrior
from posterior_pole.training.heads.calibration import calibrate
from posterior_pole.training.heads.optimise import fit

TRUTH = torch.tensor([[0.8, -0.6, 0.0, 0.0]])
START = torch.zeros(1, 4), torch.zeros(1)


def cases(count):
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(count, 4, generator=generator)
    return inputs, torch.bernoulli((inputs @ TRUTH[0] + 0.5).sigmoid(), generator=generator).long()


def fitted(layer, count=500):
    return fit(layer, *cases(count), 0.5, torch.Generator().manual_seed(0))


def test_the_deterministic_head_is_scikit_learns_penalised_regression():
    head, expected = fitted(DropoutLinear(*START, 0.5, rate=0)), LogisticRegression(alpha=4).fit(*cases(500))
    assert head.weight[0].tolist() == pytest.approx(expected.coef_[0], abs=0.01)
    assert head.bias.item() == pytest.approx(expected.intercept_[0], abs=0.01)


@pytest.mark.parametrize("estimator", ["flipout", "reparameterisation"])
def test_the_elbo_finds_the_width_that_laplaces_method_gives(estimator):
    head, (inputs, _) = fitted(VariationalLinear(*START, NormalPrior(0.5), 0.1, estimator)), cases(500)
    p = (inputs @ head.weight[0] + head.bias).sigmoid()
    laplace = ((p * (1 - p)) @ inputs.square() + 1 / 0.25) ** -0.5
    torch.testing.assert_close(head.scale[0], laplace, rtol=0.2, atol=0)


def test_spike_and_slab_shrinks_idle_weights_and_spares_useful_ones():
    sparse = fitted(VariationalLinear(*START, SpikeAndSlabPrior(0.05, 0.5), 0.05))
    normal = fitted(VariationalLinear(*START, NormalPrior(0.5), 0.05))
    assert sparse.scale[0, 2:].max() < 0.8 * normal.scale[0, 2:].min()
    torch.testing.assert_close(sparse.weight[0, :2], normal.weight[0, :2], atol=0.05, rtol=0)


def test_calibration_undoes_overconfidence_and_a_wrong_offset():
    overconfident = DropoutLinear(2 * TRUTH, torch.tensor([-1.0]), 1, rate=0).head()
    head, _ = calibrate(overconfident, "cataract", *cases(20_000))
    torch.testing.assert_close(head.weight, TRUTH, atol=0.04, rtol=0)
    assert head.bias.item() == pytest.approx(0.5, abs=0.04)
