import numpy as np
import pytest
import torch
from PIL import Image

from posterior_pole import Photograph
from posterior_pole.cli.main import main
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.models.int8_trunk import INT8_TRUNK
from posterior_pole.models.trunk import Trunk
from posterior_pole.models.trunk_layers import Layer, folded
from posterior_pole.training.quantisation.calibration import as_matrix, in_bytes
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


def test_too_few_pictures_are_refused_and_nothing_is_written(grader, tmp_path, capsys):
    grader.model.save(folder := tmp_path / "model")
    Image.fromarray(retina()).save(tmp_path / "eye.png")
    (tmp_path / "labels.csv").write_text("file,split,dr_grade\neye.png,train,0\n")
    assert main(["quantise", str(tmp_path / "labels.csv"), "--model", str(folder)]) == 2
    assert "give at least 100" in " ".join(capsys.readouterr().err.split())
    assert not (folder / INT8_TRUNK).exists()
