"""`learnt.safetensors` and `curves.json` record which pictures a model learnt from, and how it went."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.imaging import perceptual_hash
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import Method

LEARNT, CURVES = "learnt.safetensors", "curves.json"

Point = dict[str, float]
"""A point of a learning curve holds its `step`, and the loss and accuracy on each split."""
Curves = dict[Method, dict[str, list[Point]]]
_CURVES_JSON = TypeAdapter(Curves)


@dataclass(frozen=True, eq=False)
class TrainingHistory:
    learnt: NDArray[np.uint8] = field(repr=False)
    """These are the training pictures' perceptual hashes. No picture can be rebuilt from one."""
    curves: Curves = field(repr=False)

    def was_trained_on(self, perceptual_hashes: NDArray[np.uint8]) -> NDArray[np.bool_]:
        return perceptual_hash.has_copy(perceptual_hashes, self.learnt)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load the history. A missing file counts as no pictures, or no curves."""
        learnt, curves = perceptual_hash.stack([]), {}
        if (folder / LEARNT).exists():
            learnt = WeightsFile.read(folder / LEARNT).tensors()["likenesses"].numpy()
        try:
            if (folder / CURVES).exists():
                curves = _CURVES_JSON.validate_json((folder / CURVES).read_bytes())
        except OSError, ValidationError:
            raise ModelError(f"{folder / CURVES}: it is damaged; copy it again") from None
        return cls(learnt, curves)

    def save(self, folder: Path) -> None:
        in_no_order = torch.from_numpy(np.unique(self.learnt, axis=0))
        write_atomically(folder / LEARNT, WeightsFile.holding(LEARNT, {"likenesses": in_no_order}).content)
        write_atomically(folder / CURVES, _CURVES_JSON.dump_json(self.curves) + b"\n")
