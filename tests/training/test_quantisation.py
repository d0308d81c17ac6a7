import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression

from posterior_pole import Photograph
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.models.trunk import Trunk
from posterior_pole.models.trunk_layers import Layer, folded
from posterior_pole.training.quantisation.calibration import as_matrix, in_bytes, input_moments
from posterior_pole.training.quantisation.distillation import Teacher, distilled
from posterior_pole.training.quantisation.pruning import (
    Stake,
    pruned,
    stakes,
    weakest_first,
    with_only_inputs,
)
from posterior_pole.training.quantisation.rounding import with_whole_weights
from posterior_pole.training.quantisation.simulation import Simulation
from support import diseased, retina

PICTURES = torch.tensor(
    np.stack([frame(Photograph(one), Framing(64)).pixels for one in (retina(), diseased())])
)


@pytest.fixture
def convolution():
    """A 1 by 1 convolution, and its correlated inputs, of which the last is the 1 for the bias."""
    generator = torch.Generator().manual_seed(0)
    inputs = 100 + 30 * torch.randn(2000, 4, generator=generator) @ torch.rand(4, 12, generator=generator)
    inputs += 3 * torch.randn(inputs.shape, generator=generator)
    inputs = torch.cat([inputs, torch.ones(2000, 1)], 1).double()
    layer = Layer(torch.randn(5, 12, 1, 1, generator=generator), torch.randn(5, generator=generator))
    return layer, inputs, inputs.T @ inputs / len(inputs)


def error(found, expected):
    return float((found - expected).norm() / expected.norm())


def test_the_plain_layers_are_torchvisions_densenet_in_floats_and_nearly_so_in_bytes(grader):
    weights = grader.model.trunk.tensors()
    expected = Trunk.frozen(weights)(PICTURES)
    assert error(Simulation(folded(weights), in_bytes=False)(PICTURES), expected) < 0.01
    assert (
        error(Simulation(in_bytes(folded(weights), [PICTURES], 1), in_bytes=True)(PICTURES), expected) < 0.08
    )


def regression(layer, inputs, kept):
    """Return scikit-learn's fit of the layer's outputs to the kept inputs, and its mean squared errors."""
    outputs = (inputs @ as_matrix(layer).double().T).numpy()
    fit = LinearRegression().fit(inputs[:, kept].numpy(), outputs)
    return fit, np.square(fit.predict(inputs[:, kept].numpy()) - outputs).mean(0)


def test_pruning_refits_the_kept_inputs_as_linear_regression_does(convolution):
    layer, inputs, moments = convolution
    kept = torch.tensor([0, 2, 3, 5, 8, 9, 11])
    narrow = with_only_inputs(layer, moments, kept)
    assert narrow.weight.flatten(1).numpy() == pytest.approx(
        regression(layer, inputs, kept)[0].coef_, abs=0.05
    )


def test_the_harm_of_dropping_inputs_is_the_weighted_error_of_that_regression(convolution):
    layer, inputs, moments = convolution
    layer.weight[:, 3] = 0
    sensitivity = torch.arange(1.0, 6).double()
    order, harms = weakest_first(layer, moments, sensitivity)
    assert (order[0], sorted(order.tolist())) == (3, list(range(12)))
    errors = regression(layer, inputs, order[6:])[1]
    assert float(harms[:6].sum()) == pytest.approx(errors @ sensitivity.numpy(), rel=0.05)


@pytest.mark.parametrize(
    ("keep", "widths"), [(1, [48, 48]), (0.85, [48, 32]), (0.7, [48, 16]), (0.1, [16, 16])]
)
def test_pruning_takes_whole_groups_first_from_the_layer_that_matters_less(keep, widths):
    generator = torch.Generator().manual_seed(0)
    inputs = torch.cat([30 * torch.randn(500, 48, generator=generator), torch.ones(500, 1)], 1).double()
    layers, moments, at_stake = {}, {}, {}
    for name, sensitivity in (("a", 1000.0), ("b", 1.0)):
        for part, shape in (("bottleneck", (48, 8)), ("growth", (4, 48))):
            layers[f"{name}.{part}"] = Layer(
                torch.randn(*shape, 1, 1, generator=generator), torch.zeros(shape[0])
            )
        moments[f"{name}.growth"] = inputs.T @ inputs / len(inputs)
        at_stake[f"{name}.growth"] = Stake(torch.full((4,), sensitivity), 9)
    narrow, remaining = pruned(layers, moments, at_stake, keep)
    assert [len(remaining[f"{name}.growth"]) - 1 for name in "ab"] == widths
    assert [len(narrow[f"{name}.bottleneck"].weight) for name in "ab"] == widths
    assert [narrow[f"{name}.growth"].weight.shape[1] for name in "ab"] == widths


def test_nothing_is_at_stake_in_channels_that_the_loss_never_sees(grader):
    layers = in_bytes(folded(grader.model.trunk.tensors()), [PICTURES], 1)
    sensitivity, cells = stakes(layers, [PICTURES], lambda _, maps: maps[:, -16:].sum())["4.16.growth"]
    assert cells == 4
    assert sensitivity[:16].tolist() == [0] * 16
    assert sensitivity[16:].sum() > 0


def test_rounding_loses_less_than_taking_the_nearest_weights(convolution):
    layer, inputs, moments = convolution
    whole, unit = with_whole_weights(layer, moments)
    unit = unit.view(-1, 1, 1, 1)
    expected, ours, nearest = (
        inputs.float() @ as_matrix(Layer(*one)).T
        for one in (
            layer,
            (whole.weight * unit, whole.bias),
            ((layer.weight / unit).round() * unit, layer.bias),
        )
    )
    assert (ours - expected).mean(0).abs().max() < 0.01
    assert (ours - expected).std(0).sum() < 0.7 * (nearest - expected).std(0).sum()
    assert whole.weight.dtype == torch.int8
    assert whole.weight.abs().max() <= 64


@pytest.mark.slow
def test_fine_tuning_mends_a_shifted_layer(grader):
    torch.manual_seed(0)
    teacher = Teacher(grader.model, torch.device("cpu"))
    layers = in_bytes(folded(grader.model.trunk.tensors()), [PICTURES], 1)
    weight, bias = layers["stem"]
    layers["stem"] = Layer(weight, bias + 60)
    moments = {"stem": input_moments(layers, [PICTURES])["stem"]}
    tuned = distilled(layers, moments, teacher, PICTURES, np.linspace(0.05, 0.95, 20).tolist(), rate=0.3)
    before, after = (
        teacher.loss(PICTURES, Simulation(one, in_bytes=True)(PICTURES)) for one in (layers, tuned)
    )
    assert after < 0.7 * before
