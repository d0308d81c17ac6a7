"""Run a network in OpenVINO, which is about three times faster on a CPU than PyTorch is."""

import contextlib
import os
import platform
import threading
from functools import cache
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.threads import cores
from posterior_pole.jobs.memory import release_when_idle

# OpenVINO reports to its makers as it is imported, unless this is set first. Import it only from here.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino
from openvino import opset13

__all__ = ["OpenVinoNetwork", "is_x86", "openvino", "opset13"]

_first_call, _has_run = threading.Lock(), threading.Event()


def is_x86() -> bool:
    """Elsewhere, OpenVINO's lower precisions run in other kernels, whose answers have not been checked."""
    return platform.machine().lower() in ("x86_64", "amd64")


class OpenVinoNetwork:
    """This maps one picture to one array. Threads may share it. `half` allows bf16, where there is any."""

    def __init__(self, model: openvino.Model, half: bool) -> None:
        self._core, self._model = openvino.Core(), model
        has_bf16 = (
            is_x86() and self._core.get_property("CPU", "INFERENCE_PRECISION_HINT") == openvino.Type.bf16
        )
        self.precision = "bf16" if half and has_bf16 else "fp32"
        self._idle: dict[bool, SimpleQueue[openvino.InferRequest]] = {}
        self._lock, self._was_used, self._holds_buffers = threading.Lock(), False, False
        release_when_idle(self)

    def __call__(self, picture: Pixels, throughput: bool = False) -> NDArray[np.float32]:
        """Use all the cores, or one if `throughput` says that other threads call too, for the same answer."""
        idle = self._requests(throughput)
        request = idle.get()
        try:
            return _output(request, picture)
        finally:
            idle.put(request)

    def release_if_idle(self) -> None:
        """Free the layers' buffers, which take up to 230 MB. The next call makes them again."""
        with self._lock:
            if self._holds_buffers and not self._was_used:
                for throughput, idle in self._idle.items():
                    requests = [idle.get() for _ in range(_streams(throughput))]  # None may be running.
                    requests[0].get_compiled_model().release_memory()
                    for request in requests:
                        idle.put(request)
                self._holds_buffers = False
            self._was_used = False

    def _requests(self, throughput: bool) -> SimpleQueue[openvino.InferRequest]:
        with self._lock:
            self._was_used = self._holds_buffers = True
            if throughput not in self._idle:
                streams = _streams(throughput)
                settings = {
                    "PERFORMANCE_HINT": "THROUGHPUT" if throughput else "LATENCY",
                    "NUM_STREAMS": streams,
                    "INFERENCE_PRECISION_HINT": "bf16" if self.precision == "bf16" else "f32",
                }
                compiled = self._core.compile_model(self._model, "CPU", settings)
                self._idle[throughput] = SimpleQueue()
                for _ in range(streams):
                    self._idle[throughput].put(compiled.create_infer_request())
            return self._idle[throughput]


@cache
def _streams(throughput: bool) -> int:
    return cores() if throughput else 1


def _output(request: openvino.InferRequest, picture: Pixels) -> NDArray[np.float32]:
    """A process's first call runs alone: OpenVINO sets NumPy up in it, and deadlocks if two threads do."""
    with contextlib.nullcontext() if _has_run.is_set() else _first_call:
        found: NDArray[np.float32] = request.infer(np.array(picture[None]))[0][0]
        _has_run.set()
    return found
