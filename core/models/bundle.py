"""Load and save a model's folder: `trunk.safetensors`, `heads.safetensors` and `card.json`."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Self

from posterior_pole.disk import DRAFT, write_atomically, writing_errors
from posterior_pole.errors import ModelError
from posterior_pole.models.card import CARD, DAMAGE, HEADS, NETWORK, SEVERITY, TRUNK, Card, read_card
from posterior_pole.models.damage import DamageModel
from posterior_pole.models.feature_space import FeatureSpace
from posterior_pole.models.heads import Head
from posterior_pole.models.history import TrainingHistory
from posterior_pole.models.int8_trunk import INT8_TRUNK
from posterior_pole.models.severity import SeverityModel
from posterior_pole.models.shipped import SHIPPED, shipped_models
from posterior_pole.models.weights import WeightsFile
from posterior_pole.options import DEFAULT_MODEL, Method

CHECKPOINT = "checkpoint.safetensors"
SHIPPED_INT8_TRUNK = SHIPPED / DEFAULT_MODEL / INT8_TRUNK
PAPER_HEADS = SHIPPED / "paper-heads"
"""This folder has the heads of a shipped paper's model that was not built on today's default model."""

Heads = Mapping[Method, Mapping[str, Head]]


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
    damage: DamageModel | None = field(default=None, repr=False)
    severity: SeverityModel | None = field(default=None, repr=False)
    int8_trunk: WeightsFile | None = field(default=None, repr=False)
    """This quicker copy of the trunk is no part of the model's version, as it makes the same features."""

    @classmethod
    def load(cls, model: str | os.PathLike[str] = DEFAULT_MODEL) -> Self:
        """Load a shipped model by its name, or any model by its folder."""
        shipped = shipped_models()
        folder = SHIPPED / model if model in shipped else Path(model)
        if not (folder / CARD).is_file():
            raise ModelError(
                f"{model}: no such model; give {', '.join(shipped)} or a folder that has a {CARD}"
            )
        card = read_card(folder)
        trunk, tensors = _read_checked(folder, TRUNK, card), _read_checked(folder, HEADS, card).tensors()
        network, damage, severity = (
            _read_checked(folder, name, card) if needed else None
            for name, needed in ((NETWORK, card.network), (DAMAGE, card.damage), (SEVERITY, card.severity))
        )
        space = FeatureSpace(*(tensors[f"space.{part.name}"] for part in fields(FeatureSpace)))
        heads = {
            method: {
                task: Head(*(tensors[f"{method}.{task}.{part.name}"] for part in fields(Head)))
                for task in card.tasks
            }
            for method in Method
        }
        return cls(
            folder.resolve().name,
            card,
            trunk,
            space,
            heads,
            TrainingHistory.load(folder),
            folder,
            network,
            DamageModel(**damage.tensors()) if damage else None,
            SeverityModel(**severity.tensors()) if severity else None,
            _int8_trunk(folder, card),
        )

    @cached_property
    def version(self) -> str:
        return self.card.version

    @cached_property
    def extractor(self) -> str:
        return self.card.extractor

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    def save(self, folder: Path) -> None:
        """Save into an empty folder. The card goes last, so a folder that was cut short does not load."""
        require_empty_folder(folder)
        with writing(folder):
            write_atomically(folder / TRUNK, self.trunk.content)
            write_atomically(folder / HEADS, pack_heads(self.space, self.heads).content)
            if self.network:
                write_atomically(folder / NETWORK, self.network.content)
            for name, file in pack_parts(self.damage, self.severity).items():
                write_atomically(folder / name, file.content)
            if self.int8_trunk and self.int8_trunk.name != str(SHIPPED_INT8_TRUNK):
                write_atomically(folder / INT8_TRUNK, self.int8_trunk.content)
            self.history.save(folder)
            write_atomically(folder / CARD, self.card.to_json())


def require_empty_folder(folder: Path) -> None:
    """Make sure that a model can be saved in `folder`, or raise `ModelError`."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(not file.name.startswith((CHECKPOINT, DRAFT)) for file in folder.iterdir()):
            raise ModelError(f"{folder}: it is not empty; name a new folder, so that nothing is overwritten")
    require_writable(folder)


def require_writable(folder: Path) -> None:
    with writing(folder):
        tempfile.TemporaryFile(dir=folder).close()


def writing(folder: Path) -> AbstractContextManager[None]:
    """Turn an error in writing to a model's folder into one that a user can act on."""
    return writing_errors(folder, ModelError)


def pack_heads(space: FeatureSpace, heads: Heads) -> WeightsFile:
    groups: dict[str, FeatureSpace | Head] = {"space": space}
    groups |= {f"{method}.{task}": head for method in heads for task, head in heads[method].items()}
    return WeightsFile.holding(
        HEADS, {f"{name}.{part}": tensor for name in groups for part, tensor in vars(groups[name]).items()}
    )


def pack_parts(damage: DamageModel | None, severity: SeverityModel | None) -> dict[str, WeightsFile]:
    """Return, by file name, the weights of those of a model's optional parts that it has."""
    parts = {DAMAGE: damage, SEVERITY: severity}
    return {name: WeightsFile.holding(name, vars(part)) for name, part in parts.items() if part}


def _int8_trunk(folder: Path, card: Card) -> WeightsFile | None:
    """Return the model's own int8 trunk, or the shipped one if the model has the shipped trunk."""
    paths = [folder / INT8_TRUNK]
    if card.sha256[TRUNK] == read_card(SHIPPED / DEFAULT_MODEL).sha256[TRUNK]:
        paths.append(SHIPPED_INT8_TRUNK)
    return next((WeightsFile.read(path) for path in paths if path.exists()), None)


def _place_of(folder: Path, name: str, card: Card) -> Path:
    """A shipped paper's model holds only its own network, and borrows its other weights."""
    if not card.network or name == NETWORK or (folder / TRUNK).exists():
        return folder / name
    default = SHIPPED / DEFAULT_MODEL
    has_older_heads = name == HEADS and card.sha256[HEADS] != read_card(default).sha256[HEADS]
    return (PAPER_HEADS if has_older_heads else default) / name


def _read_checked(folder: Path, name: str, card: Card) -> WeightsFile:
    path = _place_of(folder, name, card)
    file = WeightsFile.read(path)
    if file.sha256 != card.sha256.get(name):
        raise ModelError(
            f"{path}: it is damaged, or belongs to another card; copy or install the model again"
        )
    return file
