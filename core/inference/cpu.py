"""The trunk in OpenVINO, which runs it about three times faster on a CPU than PyTorch does."""

import contextlib
import hashlib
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

from posterior_pole.home import home
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.inference.threads import cores
from posterior_pole.models.weights import WeightsFile

# OpenVINO reports to its makers as it is imported, unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino

DEFINITION = Path(__file__).parents[1] / "models" / "trunk.py"
PARTS = ("trunk.xml", "trunk.bin")


class OpenVinoRuntime:
    """A lone picture gets all the cores, and each of a crowd gets one. Its answer is the same either way."""

    batch_size = 1

    def __init__(self, trunk: WeightsFile, side: int, half: bool) -> None:
        self._core = openvino.Core()
        if not half:
            self._core.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        self._model = self._core.read_model(*_converted(trunk, side))
        self._idle: dict[bool, SimpleQueue[openvino.InferRequest]] = {}
        self._turn = threading.Lock()
        self.lanes = cores()
        precision = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
        self.description = f"OpenVINO, cpu, {precision}"

    def __call__(self, pictures: Sequence[Pixels], crowded: bool = False) -> Sequence[Tensor]:
        idle = self._requests(crowded)
        request = idle.get()
        try:
            maps = (request.infer(np.array(one[None]), share_outputs=True)[0][0] for one in pictures)
            return [torch.from_numpy(one.astype(np.float16)) for one in maps]
        finally:
            idle.put(request)

    def _requests(self, crowded: bool) -> "SimpleQueue[openvino.InferRequest]":
        with self._turn:
            if crowded not in self._idle:
                streams = self.lanes if crowded else 1
                settings = {"PERFORMANCE_HINT": "THROUGHPUT" if crowded else "LATENCY"}
                compiled = self._core.compile_model(self._model, "CPU", settings | {"NUM_STREAMS": streams})
                self._idle[crowded] = SimpleQueue()
                for _ in range(streams):
                    self._idle[crowded].put(compiled.create_infer_request())
            return self._idle[crowded]


def _converted(trunk: WeightsFile, side: int) -> list[bytes]:
    """The trunk in OpenVINO's format. Converting takes seconds, so the data folder keeps a copy."""
    recipe = f"{trunk.sha256} {side} {openvino.__version__}".encode() + DEFINITION.read_bytes()
    name = f"trunk-{hashlib.sha256(recipe).hexdigest()[:16]}.zip"
    # A zip file checks its own contents, so a damaged copy is made again and never run.
    with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(_cache() / name) as kept:
        return [kept.read(part) for part in PARTS]
    parts = _convert(trunk, side)
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=_cache()) as scratch:
        with zipfile.ZipFile(Path(scratch, name), "w") as archive:
            for part, content in zip(PARTS, parts, strict=True):
                archive.writestr(part, content)
        Path(scratch, name).replace(_cache() / name)  # In one step, as another process may be reading.
    return parts


def _cache() -> Path:
    folder = home() / "cache"
    folder.mkdir(exist_ok=True)
    return folder


def _convert(trunk: WeightsFile, side: int) -> list[bytes]:
    from posterior_pole.models.trunk import Trunk

    example = torch.zeros(1, side, side, 3, dtype=torch.uint8)
    model = openvino.convert_model(torch.export.export(Trunk.streamlined(trunk.tensors()), (example,)))
    model.reshape(list(example.shape))
    with tempfile.TemporaryDirectory() as scratch:
        openvino.save_model(model, Path(scratch, PARTS[0]), compress_to_fp16=False)
        return [Path(scratch, part).read_bytes() for part in PARTS]
