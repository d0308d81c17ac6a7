import os
import subprocess
import sys

import pytest
import torch

from posterior_pole import Grader, Photograph, PosteriorPoleError
from posterior_pole.imaging.framing import Framing, frame
from posterior_pole.inference.cuda import TorchRuntime
from posterior_pole.inference.runtime import open_runtime
from posterior_pole.models.pooling import pool
from support import diseased, retina

PICTURES = [frame(Photograph(pixels), Framing()).pixels for pixels in (retina(), diseased())]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.fixture(scope="module")
def eager(grader):
    return TorchRuntime(grader.model.trunk, torch.device("cpu"), half=False)


def features(runtime):
    return pool(torch.stack(list(runtime(PICTURES))))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize(("half", "tolerance"), [(False, 2e-3), (True, 0.05)])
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
    torch.testing.assert_close(features(cramped), features(eager), atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_cuda_without_one_is_a_clear_error():
    with pytest.raises(PosteriorPoleError, match="no CUDA device"):
        Grader(device="cuda")


def test_a_damaged_cache_is_made_again(grader, home):
    before = features(open_runtime(grader.model.trunk, 448, "cpu"))
    (cached,) = (home / "cache").iterdir()
    content = bytearray(cached.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    cached.write_bytes(content)
    assert torch.equal(features(open_runtime(grader.model.trunk, 448, "cpu")), before)
    assert cached.read_bytes() != content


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
