"""The int8 trunk makes nearly the float trunk's features, and leaves close calls to it."""

import os
import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
import torch

from posterior_pole import Grader, Photograph
from posterior_pole.errors import ModelError
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.close_calls import is_close_call
from posterior_pole.inference.predictor import ModelPredictor
from posterior_pole.inference.runtimes.openvino_network import is_x86
from posterior_pole.inference.runtimes.runtime import open_runtime
from posterior_pole.models.int8_trunk import Int8Trunk
from posterior_pole.models.pooling import pool
from posterior_pole.models.weights import WeightsFile
from support import diseased, retina

pytestmark = pytest.mark.skipif(not is_x86(), reason="int8 is used only on x86")
PICTURES = [frame(Photograph(pixels), Framing()).pixels for pixels in (retina(), diseased())]


@pytest.fixture(scope="module")
def quick():
    return Grader(device="cpu")


@pytest.fixture(scope="module")
def healthy(quick):
    return quick.grade(Photograph(retina()))


def errors(maps, expected):
    ours, theirs = (pool(torch.stack(list(each))) for each in (maps, expected))
    return (ours - theirs).norm(dim=1) / theirs.norm(dim=1)


def test_its_features_are_near_those_of_fp32(quick):
    assert quick.runtime.precision == "int8"
    exact = open_runtime(quick.model.trunk, 448, "cpu", half=False, int8=quick.model.int8_trunk)
    assert exact.precision == "fp32"
    assert errors(quick.runtime(PICTURES), exact(PICTURES)).max() < 0.05


def test_no_two_products_overflow_the_16_bits_of_a_processor_without_vnni(quick):
    int8 = Int8Trunk.unpack(quick.model.int8_trunk, quick.model.trunk)
    assert 2 * 255 * max(int(int8.layers[name].weight.int().abs().max()) for name in int8.units) < 2**15


@pytest.mark.slow
@pytest.mark.parametrize("cap", ["AVX2", "SSE41"])
def test_older_instruction_sets_give_the_same_features(quick, tmp_path, cap):
    script = """
import sys, numpy, posterior_pole
runtime = posterior_pole.Grader(device="cpu").runtime
numpy.save(sys.argv[1], numpy.stack(runtime(list(numpy.load(sys.argv[1])))))
"""
    np.save(file := tmp_path / "pictures.npy", np.stack(PICTURES))
    subprocess.run(
        [sys.executable, "-c", script, file], env=os.environ | {"ONEDNN_MAX_CPU_ISA": cap}, check=True
    )
    assert errors(torch.from_numpy(np.load(file)), quick.runtime(PICTURES)).max() < 0.02


def test_a_damaged_file_or_another_trunks_is_refused(quick):
    file, trunk = quick.model.int8_trunk, quick.model.trunk
    flipped = file.content[:-9] + bytes([file.content[-9] ^ 1]) + file.content[-8:]
    with pytest.raises(ModelError, match="damaged"):
        Int8Trunk.unpack(replace(file, content=flipped), trunk)
    with pytest.raises(ModelError, match="another trunk"):
        Int8Trunk.unpack(file, WeightsFile("other", b""))


@pytest.mark.parametrize(("times", "close"), [(0.5, False), (0.97, True), (1.03, True), (2, False)])
def test_a_call_is_close_on_both_sides_of_any_threshold(quick, healthy, times, close):
    inputs = healthy.inputs
    near = {"possible_retinopathy": inputs.referable, "possible_amd": inputs.findings["amd"]}
    for name, value in near.items():
        assert is_close_call(replace(quick.policy, **{name: times * value}), inputs) is close


def test_the_float_trunk_decides_a_close_call_under_the_graders_own_thresholds(quick, healthy):
    near = quick.using(quick.method, replace(quick.policy, possible_retinopathy=healthy.referable.mean))
    floats = open_runtime(quick.model.trunk, 448, "cpu")
    assert healthy.precision == "int8"
    for result in (near.grade(Photograph(retina())), *near.grade_all([Photograph(retina())])):
        assert result.precision == floats.precision
        assert errors([result.embedding.feature_map], floats(PICTURES[:1])) < 1e-3


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0), (0, 2, 1), (2, 0, 1)])
def test_colours_that_int8_would_clip_are_left_to_the_float_trunk(quick, order):
    """In int8 alone, the first two of these are called routine."""
    assert quick.grade(Photograph(retina()[..., order])).precision != "int8"


def test_a_picture_that_is_nearly_unfamiliar_is_a_close_call(quick, healthy):
    assert is_close_call(quick.policy, replace(healthy.inputs, unfamiliarity=0.9 * quick.policy.unfamiliar))


def test_the_heads_run_once_for_a_photograph_and_give_what_they_give_afresh(quick, healthy):
    with patch.object(
        ModelPredictor, "__call__", autospec=True, side_effect=ModelPredictor.__call__
    ) as heads:
        result = quick.grade(Photograph(retina()))
        assert heads.call_count == 1
    np.testing.assert_array_equal(result.retinopathy.draws, quick.regrade(healthy).retinopathy.draws)


def test_another_method_does_not_get_the_prediction_that_told_a_close_call(quick):
    (embedding,) = quick.embed([Photograph(retina())])
    assert len(quick.using("deterministic").assess(embedding).retinopathy.draws) == 1


@pytest.mark.slow
def test_after_warming_up_a_photograph_loads_nothing_more():
    code = "import sys; from posterior_pole import Grader; grader = Grader(device='cpu'); grader.warm_up(); "
    code += "from posterior_pole.anatomy.locator import _network as anatomy; "
    code += "print(grader._float_runtime.cache_info().currsize, anatomy.cache_info().currsize, "
    code += "'sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "1", "False"]


@pytest.mark.parametrize("held_back", [{"macula_in_view": 0.0}, {"coarse": True}])
@pytest.mark.parametrize(("times", "close"), [(0.5, False), (0.97, True), (1.03, True), (2, False)])
def test_a_call_is_close_where_only_the_visit_turns_on_it(quick, healthy, held_back, times, close):
    """Both photographs are uncertain either way, but another of the eye clears the visit on one side."""
    policy = replace(quick.policy, possible_retinopathy=times * healthy.inputs.referable)
    inputs = replace(healthy.inputs, **held_back)
    assert policy.decide(inputs).decision == "uncertain"
    assert is_close_call(policy, inputs) is close
