"""Load and save the lesion model's folder: its weights, and a card that says how well it did."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import TypeAdapter, ValidationError

from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.models.bundle import require_empty_folder, writing
from posterior_pole.models.card import NETWORK, TRUNK
from posterior_pole.models.shipped import SHIPPED
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import DEFAULT_MODEL

SHIPPED_LESIONS = SHIPPED / "lesions"
LESION_CARD = "lesions.json"
"""The card is not called card.json, because that name marks a model that grades."""


@dataclass(frozen=True)
class Confidence:
    """A logistic regression for each kind turns the evidence for a region into its probability."""

    slopes: list[list[float]]
    """These are `(kinds, pieces of evidence)`."""
    intercepts: list[float]
    confident_from: float


@dataclass(frozen=True)
class Band:
    """These are the regions whose probability lies between two limits."""

    above: float
    up_to: float
    regions: int
    mean_probability: float
    share_marked: float


@dataclass(frozen=True)
class HeldOut:
    """These figures come from masks that the network did not learn from."""

    pixel_average_precision: dict[str, dict[str, float | None]]
    """This is given for each source of masks and each kind."""
    exudate_count_auc: dict[str, float]
    """This is given for each source that has eyes with exudates and eyes without."""
    reliability: list[Band]
    """`Confidence` was fitted to these same regions."""


@dataclass(frozen=True)
class LesionCard:
    side: int
    """The network takes a frame with this many pixels a side, which is not compressed."""
    sha256: dict[str, str]
    confidence: Confidence
    seed: int
    steps: int
    """These include the steps of any model that training was resumed from."""
    pictures: dict[str, int]
    held_out: HeldOut
    description: str = "Outlines four lesions of diabetic retinopathy in a colour fundus photograph."
    terms: str = "For research only. The terms of the data sets that it was trained on apply."
    format: Literal[1] = 1


_CARD = TypeAdapter(LesionCard)


@dataclass(frozen=True, eq=False)
class LesionModel:
    """It reads the shipped trunk whichever model grades, so retraining leaves the outlines as they are."""

    card: LesionCard
    weights: WeightsFile = field(repr=False)
    trunk: WeightsFile = field(repr=False)

    @classmethod
    def load(cls, folder: Path = SHIPPED_LESIONS) -> Self:
        try:
            card = _CARD.validate_json((folder / LESION_CARD).read_bytes())
        except OSError, ValidationError:
            raise ModelError(
                f"{folder / LESION_CARD}: it is missing or damaged; copy or install the model again"
            ) from None
        weights, trunk = WeightsFile.read(folder / NETWORK), shipped_trunk()
        for name, file in ((NETWORK, weights), (TRUNK, trunk)):
            if file.sha256 != card.sha256.get(name):
                raise ModelError(
                    f"{file.name}: it is not the file that {folder / LESION_CARD} names; install the "
                    "program again, or train the lesion model again"
                )
        return cls(card, weights, trunk)

    def save(self, folder: Path) -> None:
        """Save into an empty folder. The card goes last, so a folder that was cut short does not load."""
        require_empty_folder(folder)
        with writing(folder):
            write_atomically(folder / NETWORK, self.weights.content)
            write_atomically(folder / LESION_CARD, _CARD.dump_json(self.card, indent=1) + b"\n")


def shipped_trunk() -> WeightsFile:
    return WeightsFile.read(SHIPPED / DEFAULT_MODEL / TRUNK)
