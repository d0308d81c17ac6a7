import os
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from posterior_pole import Grader, Photograph, PosteriorPoleError
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.runtimes import cpu
from posterior_pole.inference.runtimes.cuda import TorchRuntime
from posterior_pole.inference.runtimes.runtime import open_runtime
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
    runtime = open_runtime(grader.model.trunk, 448, "cpu")
    with ThreadPoolExecutor(6) as threads:
        crowd = [maps[0] for maps in threads.map(lambda one: runtime([one], throughput=True), PICTURES * 4)]
    torch.testing.assert_close(crowd, list(runtime(PICTURES)) * 4, atol=1e-3, rtol=1e-3)


@pytest.mark.slow
def test_two_processes_may_fill_the_cache_at_once(grader, tmp_path):
    script = "import posterior_pole as p, skimage.data as d;"
    script += "print(p.Grader().grade(p.Photograph(d.retina())).referable.mean)"
    settings = os.environ | {"POSTERIOR_POLE_HOME": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(
            lambda _: subprocess.check_output([sys.executable, "-c", script], env=settings), "ab"
        )
    assert one == other
    (cached,) = (tmp_path / "cache").iterdir()
    assert zipfile.ZipFile(cached).testzip() is None


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_cuda_without_one_is_a_clear_error():
    with pytest.raises(PosteriorPoleError, match="no CUDA device"):
        Grader(device="cuda")


@pytest.mark.slow
def test_a_damaged_cache_is_made_again(grader, home):
    before = features(open_runtime(grader.model.trunk, 448, "cpu"))
    (cached,) = (home / "cache").iterdir()
    content = bytearray(cached.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    cached.write_bytes(content)
    assert torch.equal(features(open_runtime(grader.model.trunk, 448, "cpu")), before)
    assert cached.read_bytes() != content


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


def test_openvinos_first_call_runs_alone(monkeypatch):
    events = []

    class Request:
        def infer(self, picture, share_outputs):
            events.append("begun")
            time.sleep(0.05)
            events.append("ended")
            return [picture]

    monkeypatch.setattr(cpu, "_has_run", threading.Event())
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(cpu._feature_map, [Request()] * 4, PICTURES * 2))
    assert events[:2] == ["begun", "ended"]
