"""The trunk in OpenVINO, which runs it about three times faster on a CPU than PyTorch does."""

import contextlib
import hashlib
import os
import tempfile
import threading
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from posterior_pole.home import home
from posterior_pole.imaging.pixels import Pixels
from posterior_pole.models.weights import WeightsFile

# OpenVINO reports to its makers as it is imported, unless this is set first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import openvino

DEFINITION = Path(__file__).parents[1] / "models" / "trunk.py"
PARTS = ("trunk.xml", "trunk.bin")


class OpenVinoRuntime:
    """Pictures pass one at a time on all cores, so an answer does not depend on its batch."""

    def __init__(self, trunk: WeightsFile, side: int, half: bool) -> None:
        core = openvino.Core()
        settings = {"PERFORMANCE_HINT": "LATENCY"} | ({} if half else {"INFERENCE_PRECISION_HINT": "f32"})
        compiled = core.compile_model(core.read_model(*_converted(trunk, side)), "CPU", settings)
        self._request = compiled.create_infer_request()
        self._turn = threading.Lock()
        self.batch_size = 4
        precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.description = f"OpenVINO, cpu, {precision}"

    def __call__(self, pictures: Sequence[Pixels]) -> Sequence[Tensor]:
        return [self._run(picture) for picture in pictures]

    def _run(self, picture: Pixels) -> Tensor:
        with self._turn:
            return torch.from_numpy(self._request.infer(np.array(picture[None]))[0][0])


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
    model = openvino.convert_model(torch.export.export(Trunk.frozen(trunk.tensors()), (example,)))
    model.reshape(list(example.shape))
    with tempfile.TemporaryDirectory() as scratch:
        openvino.save_model(model, Path(scratch, PARTS[0]), compress_to_fp16=False)
        return [Path(scratch, part).read_bytes() for part in PARTS]
