"""Weights are read and written only as safetensors files, which cannot run code."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from posterior_pole.errors import ModelError


@dataclass(frozen=True)
class WeightsFile:
    name: str
    content: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(str(path), path.read_bytes())
        except OSError as error:
            raise ModelError(f"{path}: it cannot be opened ({error.strerror}); check the path") from None

    @classmethod
    def holding(cls, name: str, tensors: Mapping[str, Tensor]) -> Self:
        return cls(name, save({key: tensor.detach().contiguous().clone() for key, tensor in tensors.items()}))

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def tensors(self) -> dict[str, Tensor]:
        try:
            return load(self.content)
        except SafetensorError as error:
            raise ModelError(f"{self.name}: it is not a safetensors file ({error}); copy it again") from None
