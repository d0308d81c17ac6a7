"""Record the cameras on which a retrained model was compared, since it is known to be safe on no other."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from posterior_pole.cameras.signature import Signature, closest
from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError

CAMERAS = "cameras.json"
FEWEST_COMPARED = 10
"""A camera with fewer held-out photographs has not been compared on, unless no camera has more."""


@dataclass(frozen=True)
class ComparedCamera:
    signature: Signature
    photographs: int
    compared_on: date

    def covers(self, signature: Signature) -> bool:
        """Return whether a signature is this camera's, and not that of a later replacement for it."""
        return self.signature.matches(signature) and (signature.in_use_since or date.min) <= self.compared_on


_JSON = TypeAdapter(list[ComparedCamera])


def save_compared_cameras(folder: Path, held_out: Iterable[str]) -> None:
    """Write into a model's folder the cameras of its held-out photographs, given as JSON signatures."""
    known: dict[int, Signature] = {}
    counts: Counter[int] = Counter()
    for signature in map(Signature.from_json, held_out):
        index = closest(signature, known)
        if index is None:
            index = len(known)
            known[index] = signature
        counts[index] += 1
    fewest = min(FEWEST_COMPARED, max(counts.values(), default=0))
    cameras = [
        ComparedCamera(known[index], count, date.today())
        for index, count in counts.most_common()
        if count >= fewest
    ]
    write_atomically(folder / CAMERAS, _JSON.dump_json(cameras, indent=2))


def compared_cameras(folder: Path) -> list[ComparedCamera] | None:
    """Return None for a model without such a record: a shipped one, or one from an earlier release."""
    path = folder / CAMERAS
    try:
        return _JSON.validate_json(path.read_bytes()) if path.exists() else None
    except OSError, ValidationError:
        raise ModelError(f"{path}: it is damaged; restore it from a backup, or retrain") from None


def may_grade(folder: Path | None, signatures: Sequence[Signature]) -> bool:
    """Return whether the model in a folder may grade a camera that has these signatures."""
    cameras = compared_cameras(folder) if folder else None
    return cameras is None or any(camera.covers(signature) for camera in cameras for signature in signatures)
