import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from posterior_pole import Grader, Photograph, PosteriorPoleError
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.runtimes import runtime as runtimes
from posterior_pole.inference.runtimes.cuda import TorchRuntime
from posterior_pole.inference.runtimes.runtime import choose_device, open_runtime
from posterior_pole.models.pooling import pool
from posterior_pole.models.trunk import Trunk
from support import diseased, retina

PICTURES = [frame(Photograph(pixels), Framing()).pixels for pixels in (retina(), diseased())]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.fixture(scope="module")
def eager(grader):
    trunk = Trunk.frozen(grader.model.trunk.tensors())
    return lambda pictures: trunk(torch.tensor(np.stack(pictures)))


def features(runtime):
    return pool(torch.stack(list(runtime(PICTURES))))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize(("half", "tolerance"), [(False, 2e-3), (True, 0.02)])
def test_every_runtime_agrees_with_eager_pytorch(grader, eager, device, half, tolerance):
    ours, expected = features(open_runtime(grader.model.trunk, 448, device, half)), features(eager)
    assert ((ours - expected).norm(dim=1) / expected.norm(dim=1)).max() < tolerance


def test_the_batch_shrinks_until_it_fits_in_memory(grader, eager):
    class Cramped(TorchRuntime):
        def _run(self, batch):
            if len(batch) > 1:
                raise torch.OutOfMemoryError
            return super()._run(batch)

    cramped = Cramped(grader.model.trunk, torch.device("cpu"), half=False)
    torch.testing.assert_close(features(cramped), features(eager), atol=2e-3, rtol=2e-3)
    assert cramped.batch_size == 1


def test_a_device_with_no_memory_at_all_is_a_clear_error(grader):
    class Full(TorchRuntime):
        def _run(self, batch):
            raise torch.OutOfMemoryError

    with pytest.raises(PosteriorPoleError, match="no memory"):
        features(Full(grader.model.trunk, torch.device("cpu"), half=False))


@needs_cuda
def test_compiling_changes_no_answer(grader, eager):
    ours, expected = features(open_runtime(grader.model.trunk, 448, "cuda", compiled=True)), features(eager)
    assert ((ours - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.02


def test_a_picture_has_the_same_features_alone_and_in_a_crowd(grader):
    runtime = open_runtime(grader.model.trunk, 448, "cpu", int8=grader.model.int8_trunk)
    with ThreadPoolExecutor(6) as threads:
        crowd = [maps[0] for maps in threads.map(lambda one: runtime([one], throughput=True), PICTURES * 4)]
    torch.testing.assert_close(crowd, list(runtime(PICTURES)) * 4, atol=1e-3, rtol=1e-3)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_cuda_without_one_is_a_clear_error():
    with pytest.raises(PosteriorPoleError, match="no CUDA device"):
        Grader(device="cuda")


@pytest.mark.slow
def test_a_first_run_opens_no_connection_and_needs_no_data_folder(tmp_path):
    script = """
import os, sys
def refuse(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)
sys.addaudithook(refuse)
import skimage.data
from posterior_pole import Grader, Photograph
grader = Grader(device="cpu")
grader.explain(grader.grade(Photograph(skimage.data.retina())))
"""
    (tmp_path / "file").touch()
    # OpenVINO keeps quiet by itself where CI is set, and leaves a folder in HOME when it does not.
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": tmp_path,
        "POSTERIOR_POLE_HOME": tmp_path / "file" / "home",
    }
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, check=True)
    assert not (tmp_path / "intel").exists()


@pytest.fixture
def unusable_gpu(monkeypatch):
    def ones(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")

    runtimes._best_device.cache_clear()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    yield
    runtimes._best_device.cache_clear()


def test_a_gpu_that_is_listed_but_unusable_leaves_the_work_to_the_cpu(unusable_gpu, caplog):
    assert [choose_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.messages == [
        "PyTorch cannot use the GPU (CUDA error: no kernel image is available), so the CPU is used."
    ]


def test_asking_for_an_unusable_gpu_by_name_is_a_clear_error(unusable_gpu):
    with pytest.raises(PosteriorPoleError, match=r"cannot use the GPU .*no kernel image.*choose the CPU"):
        Grader(device="cuda")


def test_fp32_turns_tf32_off_only_while_the_trunk_runs(grader):
    runtime, seen = TorchRuntime(grader.model.trunk, torch.device("cpu"), half=False), []
    runtime._trunk.features = torch.nn.Identity()
    runtime._trunk.register_forward_hook(lambda *_: seen.append(torch.backends.cudnn.conv.fp32_precision))
    runtime(PICTURES)
    assert [*seen, torch.backends.cudnn.conv.fp32_precision] == ["ieee", "tf32"]
