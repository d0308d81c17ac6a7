"""Run the trunk in OpenVINO, which is about three times faster on a CPU than PyTorch does."""

import contextlib
import hashlib
import io
import os
import tempfile
import threading
import zipfile
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import torch
from torch import Tensor

from posterior_pole.disk import write_atomically
from posterior_pole.home import home
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.runtimes.threads import cores
from posterior_pole.models.weights import WeightsFile

# OpenVINO reports to its makers as it is imported, unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino

DEFINITION = Path(__file__).parents[2] / "models" / "trunk.py"
PARTS = ("trunk.xml", "trunk.bin")
_first_call, _has_run = threading.Lock(), threading.Event()


class OpenVinoRuntime:
    """A single picture gets all the cores, and for throughput each gets one. The answer is the same."""

    batch_size = 1

    def __init__(self, trunk: WeightsFile, side: int, half: bool) -> None:
        self._core = openvino.Core()
        if not half:
            self._core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        self._model = _converted(self._core, trunk, side)
        self._idle: dict[bool, SimpleQueue[openvino.InferRequest]] = {}
        self._lock = threading.Lock()
        self.streams = cores()
        precision = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
        self.description = f"OpenVINO, cpu, {precision}"

    def __call__(self, pictures: Sequence[Pixels], throughput: bool = False) -> Sequence[Tensor]:
        idle = self._requests(throughput)
        request = idle.get()
        try:
            return [_feature_map(request, picture) for picture in pictures]
        finally:
            idle.put(request)

    def _requests(self, throughput: bool) -> "SimpleQueue[openvino.InferRequest]":
        with self._lock:
            if throughput not in self._idle:
                streams = self.streams if throughput else 1
                settings = {"PERFORMANCE_HINT": "THROUGHPUT" if throughput else "LATENCY"}
                compiled = self._core.compile_model(self._model, "CPU", settings | {"NUM_STREAMS": streams})
                self._idle[throughput] = SimpleQueue()
                for _ in range(streams):
                    self._idle[throughput].put(compiled.create_infer_request())
            return self._idle[throughput]


def _feature_map(request: openvino.InferRequest, picture: Pixels) -> Tensor:
    """A process's first call runs alone: OpenVINO sets NumPy up in it, and deadlocks if two threads do."""
    with contextlib.nullcontext() if _has_run.is_set() else _first_call:
        found = request.infer(np.array(picture[None]), share_outputs=True)[0][0]
        _has_run.set()
    return torch.from_numpy(found.astype(np.float16))


def _converted(core: openvino.Core, trunk: WeightsFile, side: int) -> openvino.Model:
    """Return the trunk in OpenVINO's format. Converting takes seconds, so the data folder keeps a copy."""
    recipe = f"{trunk.sha256} {side} {openvino.__version__}".encode() + DEFINITION.read_bytes()
    name = Path("cache", f"trunk-{hashlib.sha256(recipe).hexdigest()[:16]}.zip")
    # A zip file checks its own contents, so a damaged copy raises some error, and is never run.
    with contextlib.suppress(Exception), zipfile.ZipFile(home() / name) as kept:
        return core.read_model(*map(kept.read, PARTS))
    model = _convert(trunk, side)
    with contextlib.suppress(OSError, RuntimeError):
        write_atomically(home() / name, _zipped(model))
    return model


def _convert(trunk: WeightsFile, side: int) -> openvino.Model:
    from posterior_pole.models.trunk import Trunk

    example = torch.zeros(1, side, side, 3, dtype=torch.uint8)
    model = openvino.convert_model(torch.export.export(Trunk.streamlined(trunk.tensors()), (example,)))
    model.reshape(list(example.shape))
    return model


def _zipped(model: openvino.Model) -> bytes:
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(content, "w") as archive:
        openvino.save_model(model, Path(scratch, PARTS[0]), compress_to_fp16=False)
        for part in PARTS:
            archive.write(Path(scratch, part), part)
    return content.getvalue()
