"""A model's folder: `trunk.safetensors`, `heads.safetensors` and `card.json`."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from posterior_pole import weights
from posterior_pole.disk import DRAFT, write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.models.card import Card
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import TASKS, Head
from posterior_pole.models.history import TrainingHistory
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import DEFAULT_MODEL, Method

SHIPPED = Path(weights.__file__).parent
CARD, TRUNK, HEADS = "card.json", "trunk.safetensors", "heads.safetensors"
NETWORK, CHECKPOINT = "network.safetensors", "checkpoint.safetensors"

Heads = Mapping[Method, Mapping[str, Head]]
_CARD_JSON = TypeAdapter(Card)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card = field(repr=False)
    trunk: WeightsFile = field(repr=False)
    space: FeatureSpace = field(repr=False)
    heads: Heads = field(repr=False)
    history: TrainingHistory = field(repr=False)
    folder: Path | None = None
    network: WeightsFile | None = field(default=None, repr=False)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = DEFAULT_MODEL) -> Self:
        """A shipped model by name, or any model by its folder."""
        shipped = shipped_models()
        folder = SHIPPED / model if model in shipped else Path(model)
        if not (folder / CARD).is_file():
            raise ModelError(
                f"{model}: no such model; give {', '.join(shipped)} or a folder that has a {CARD}"
            )
        card = _read_card(folder / CARD)
        # The shipped papers' models share one copy of the gates.
        gates = SHIPPED / DEFAULT_MODEL if card.network and not (folder / TRUNK).exists() else folder
        trunk, tensors = _read_checked(gates / TRUNK, card), _read_checked(gates / HEADS, card).tensors()
        network = _read_checked(folder / NETWORK, card) if card.network else None
        space = FeatureSpace(*(tensors[f"space.{part.name}"] for part in fields(FeatureSpace)))
        heads = {
            method: {
                task: Head(*(tensors[f"{method}.{task}.{part.name}"] for part in fields(Head)))
                for task in TASKS
            }
            for method in Method
        }
        return cls(
            folder.resolve().name, card, trunk, space, heads, TrainingHistory.load(folder), folder, network
        )

    @cached_property
    def version(self) -> str:
        """Changes with the weights, the framing and the thresholds."""
        return hashlib.sha256(_CARD_JSON.dump_json(self.card, exclude_defaults=True)).hexdigest()[:8]

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    def save(self, folder: Path) -> None:
        """Never over another model. The card goes last, so a folder that was cut short does not load."""
        require_empty_folder(folder)
        with writing(folder):
            write_atomically(folder / TRUNK, self.trunk.content)
            write_atomically(folder / HEADS, pack_heads(self.space, self.heads).content)
            if self.network:
                write_atomically(folder / NETWORK, self.network.content)
            self.history.save(folder)
            write_atomically(folder / CARD, _CARD_JSON.dump_json(self.card, indent=2) + b"\n")


def shipped_models() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD}"))


def require_empty_folder(folder: Path) -> None:
    """Make sure that a model can be saved in `folder`, or raise `ModelError`."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(not file.name.startswith((CHECKPOINT, DRAFT)) for file in folder.iterdir()):
            raise ModelError(f"{folder}: it is not empty; name a new folder, so that nothing is overwritten")
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(
            f"{folder}: it cannot be written ({error.strerror}); check its free space and permissions"
        ) from None


def pack_heads(space: FeatureSpace, heads: Heads) -> WeightsFile:
    groups: dict[str, FeatureSpace | Head] = {"space": space}
    groups |= {f"{method}.{task}": head for method in heads for task, head in heads[method].items()}
    return WeightsFile.holding(
        HEADS, {f"{name}.{part}": tensor for name in groups for part, tensor in vars(groups[name]).items()}
    )


def _read_card(path: Path) -> Card:
    try:
        return _CARD_JSON.validate_json(path.read_bytes())
    except OSError as error:
        raise ModelError(f"{path}: it cannot be opened ({error.strerror}); check its permissions") from None
    except ValidationError as error:
        faults = error.errors()
        if any(fault["loc"] == ("format",) for fault in faults):
            raise ModelError(f"{path}: a newer release made this model; upgrade Posterior Pole") from None
        where = ".".join(map(str, faults[0]["loc"])) or "file"
        raise ModelError(f"{path}: it is damaged ({where}: {faults[0]['msg']}); copy it again") from None


def _read_checked(path: Path, card: Card) -> WeightsFile:
    file = WeightsFile.read(path)
    if file.sha256 != card.sha256.get(path.name):
        raise ModelError(
            f"{path}: it is damaged, or belongs to another card; copy or install the model again"
        )
    return file
