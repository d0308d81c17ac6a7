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
from posterior_pole.training.quantisation.simulation import Simulation
from posterior_pole.training.quantisation.surgery import with_fewer_inputs, with_whole_weights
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


def test_pruning_refits_the_kept_inputs_as_linear_regression_does(convolution):
    layer, inputs, moments = convolution
    kept, narrow = with_fewer_inputs(layer, moments, 7)
    expected = LinearRegression().fit(inputs[:, kept].numpy(), (inputs @ as_matrix(layer).double().T).numpy())
    assert narrow.weight.flatten(1).numpy() == pytest.approx(expected.coef_, abs=0.05)


def test_pruning_first_drops_an_input_that_nothing_uses(convolution):
    layer, _, moments = convolution
    layer.weight[:, 3] = 0
    assert 3 not in with_fewer_inputs(layer, moments, 11)[0]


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
    tuned = distilled(layers, moments, teacher, PICTURES, np.linspace(0.05, 0.95, 10).tolist(), rate=0.4)
    before, after = (
        teacher.loss(PICTURES, Simulation(one, in_bytes=True)(PICTURES)) for one in (layers, tuned)
    )
    assert after < 0.7 * before
