import platform
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from posterior_pole.inference.runtimes import openvino_network
from posterior_pole.inference.runtimes.openvino_network import openvino
from posterior_pole.inference.runtimes.runtime import open_runtime
from posterior_pole.jobs import memory

PICTURE = np.arange(4 * 4 * 3, dtype=np.uint8).reshape(4, 4, 3)


@pytest.mark.parametrize("machine", ["arm64", "aarch64"])
def test_arm_runs_in_fp32(grader, monkeypatch, machine):
    asked = []

    def compile_model(core, model, device, settings):
        asked.append(settings["INFERENCE_PRECISION_HINT"])
        raise InterruptedError

    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(openvino.Core, "compile_model", compile_model)
    runtime = open_runtime(grader.model.trunk, 448, "cpu", int8=grader.model.int8_trunk)
    with pytest.raises(InterruptedError):
        runtime([PICTURE])
    assert (runtime.precision, asked) == ("fp32", ["f32"])


def test_openvinos_first_call_runs_alone(monkeypatch):
    events = []

    class Request:
        def infer(self, picture):
            events.append("begun")
            time.sleep(0.05)
            events.append("ended")
            return [picture]

    monkeypatch.setattr(openvino_network, "_has_run", threading.Event())
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(openvino_network._output, [Request()] * 4, [PICTURE] * 4))
    assert events[:2] == ["begun", "ended"]


def test_an_idle_networks_buffers_are_freed_and_it_answers_as_before(grader, monkeypatch):
    released, release = [], openvino.CompiledModel.release_memory
    monkeypatch.setattr(openvino.CompiledModel, "release_memory", lambda one: released.append(release(one)))
    side = grader.model.card.framing.side
    picture = np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)
    memory.release()
    memory.release()
    released.clear()
    before = grader.runtime([picture], throughput=True)[0]
    memory.release()
    assert not released
    memory.release()
    assert released
    assert torch.equal(grader.runtime([picture], throughput=True)[0], before)
