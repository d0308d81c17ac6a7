"""The int8 trunk is a quicker copy of a trunk for processors. It makes nearly the same features."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor

from posterior_pole.errors import ModelError
from posterior_pole.models.trunk_layers import Layer, Layers
from posterior_pole.models.weights import WeightsFile

INT8_TRUNK = "trunk-int8.safetensors"


@dataclass(frozen=True, eq=False)
class Int8Trunk:
    """Each layer that `is_rounded` has its output rounded, and clipped to run from 0 to 255."""

    copy_of: str
    """This is the SHA-256 of the float trunk."""
    layers: Layers = field(repr=False)
    units: Mapping[str, Tensor] = field(repr=False)
    """A convolution's weights are whole numbers of these, one for each output."""

    @classmethod
    def unpack(cls, file: WeightsFile, trunk: WeightsFile) -> Self:
        """Read the copy of `trunk`, or raise `ModelError`."""
        tensors = file.tensors()
        if not torch.equal(tensors.pop("checksum", torch.empty(0, dtype=torch.uint8)), _checksum(tensors)):
            raise ModelError(f"{file.name}: it is damaged; copy or install the model again")
        if not torch.equal(tensors["copy_of"], _as_tensor(bytes.fromhex(trunk.sha256))):
            raise ModelError(
                f"{file.name}: it belongs to another trunk; delete it, or quantise the model again"
            )
        names = [key.removesuffix(".weight") for key in tensors if key.endswith(".weight")]
        return cls(
            trunk.sha256,
            {name: Layer(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in names},
            {name: tensors[f"{name}.unit"] for name in names if f"{name}.unit" in tensors},
        )

    def pack(self) -> WeightsFile:
        tensors = {f"{name}.unit": unit for name, unit in self.units.items()}
        for name, (weight, bias) in self.layers.items():
            tensors |= {f"{name}.weight": weight.cpu(), f"{name}.bias": bias.cpu()}
        tensors["copy_of"] = _as_tensor(bytes.fromhex(self.copy_of))
        return WeightsFile.holding(INT8_TRUNK, tensors | {"checksum": _checksum(tensors)})

    def in_floats(self) -> Layers:
        """Return the layers with their units multiplied in."""
        return self.layers | {
            name: Layer(self.layers[name].weight * unit.view(-1, 1, 1, 1), self.layers[name].bias)
            for name, unit in self.units.items()
        }


def _checksum(tensors: Mapping[str, Tensor]) -> Tensor:
    checksum = hashlib.sha256()
    for name in sorted(tensors):
        checksum.update(name.encode() + tensors[name].numpy().tobytes())
    return _as_tensor(checksum.digest())


def _as_tensor(content: bytes) -> Tensor:
    return torch.tensor(list(content), dtype=torch.uint8)
