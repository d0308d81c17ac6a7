"""A model's card says what the model is, which thresholds it uses, and how well it did."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from posterior_pole.errors import ModelError
from posterior_pole.imaging.framing import Framing
from posterior_pole.models.card_format_1 import former_version, upgraded
from posterior_pole.options import Method, PriorName, Recipe
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS, GRADES

FORMAT = 2
CARD, TRUNK, HEADS, NETWORK = "card.json", "trunk.safetensors", "heads.safetensors", "network.safetensors"
DAMAGE, SEVERITY = "damage.safetensors", "severity.safetensors"
GRADE = "dr_grade"

_DESCRIPTIVE: dict[str, Any] = {
    **dict.fromkeys(("description", "terms", "credits", "pictures", "version_aliases", "format"), True),
    "methods": {"__all__": {"heads"}},
    "damage": {"__all__": {"coverage"}},
    "severity": True,
}
"""These parts of a card change no probability and no decision, so its version leaves them out."""


@dataclass(frozen=True)
class Task:
    """One output of a model: the retinopathy grade, or a finding."""

    classes: int
    seed: int
    """Its head's weights are drawn with this seed, so every photograph meets the same draws."""


TASKS = {
    name: Task(len(GRADES) if name == GRADE else 2, seed) for seed, name in enumerate((GRADE, *FINDINGS))
}
"""A model that is built now gets these tasks. Each is named after its column in a label table."""


@dataclass(frozen=True)
class HeadCard:
    """The settings with which a head was fitted, and its scores on the validation set."""

    settings: dict[str, float | str]
    validation: dict[str, float | None]


@dataclass(frozen=True)
class MethodCard:
    policy: Policy
    heads: dict[str, HeadCard]


@dataclass(frozen=True)
class DamageCard:
    """This says how much of the damage model's estimate one method adds to its draws of the grade."""

    widening: float
    floor: float
    coverage: dict[str, float]
    """On the validation set, the credible interval of a copy held its original's answer this often."""


@dataclass(frozen=True)
class NetworkCard:
    """This describes a paper's network, which takes the place of one head."""

    recipe: Recipe
    dropout: float = 0.0
    prior: PriorName = "normal"
    gates: Method = Method.MC_DROPOUT
    """The heads of this method answer every other task."""


@dataclass(frozen=True)
class Card:
    """A field that is added later needs a default, so that the versions of older models stay."""

    description: str
    terms: str
    credits: list[str]
    pictures: dict[str, dict[str, int]]
    """This counts the pictures that the heads were fitted and calibrated on, by split and source."""
    architecture: Literal["densenet121"]
    framing: Framing
    """The trunk's input is an RGB picture that was framed in this way."""
    pooling: Literal["generalised-mean-3"]
    tasks: dict[str, Task]
    default_method: Method
    methods: dict[Method, MethodCard]
    sha256: dict[str, str]
    network: NetworkCard | None = None
    damage: dict[Method, DamageCard] = field(default_factory=dict)
    """These methods use the damage model."""
    severity: HeadCard | None = None
    """This describes the model of cataract severity, with its cross-validated scores."""
    version_aliases: dict[str, str] = field(default_factory=dict)
    """A model of card format 1 keeps the version that it had, for as long as what decides is unchanged."""
    format: Literal[2] = 2

    @property
    def version(self) -> str:
        """Return a name that changes with what decides: weights, input, tasks and thresholds."""
        checksum = _checksum(
            _CARD.dump_python(self, mode="json", exclude=_DESCRIPTIVE, exclude_defaults=True)
        )
        return self.version_aliases.get(checksum, checksum)

    @property
    def extractor(self) -> str:
        """Return a name that is shared by exactly those models that make the same features of a file."""
        return extractor_name(self.sha256[TRUNK], self.framing)

    @property
    def needs_pixels(self) -> bool:
        """Return whether the model needs the framed picture, and not only the trunk's features."""
        return self.network is not None

    @property
    def own_tasks(self) -> tuple[str, ...]:
        """Return the tasks that this model was trained for. It borrows the others' heads."""
        return (self.network.recipe.task,) if self.network else tuple(self.tasks)

    def to_json(self) -> bytes:
        return _CARD.dump_json(self, indent=2) + b"\n"


_CARD = TypeAdapter(Card)


def extractor_name(trunk_sha256: str, framing: Framing) -> str:
    return _checksum([trunk_sha256, TypeAdapter(Framing).dump_python(framing, exclude_defaults=True)])


def read_card(folder: Path) -> Card:
    """Read the card in a model's folder, in this format or an older one. The file is not changed."""
    path = folder / CARD
    try:
        written = json.loads(path.read_bytes())
        card_format = written.get("format", 1)
        if card_format > FORMAT or not written.get("tasks", {}).keys() <= TASKS.keys():
            raise ModelError(f"{path}: a newer release made this model; upgrade Posterior Pole")
        if card_format == FORMAT:
            return _CARD.validate_python(written)
        card = _CARD.validate_python(upgraded(written))
        card.version_aliases[card.version] = former_version(written)
        return card
    except OSError as error:
        raise ModelError(f"{path}: it cannot be opened ({error.strerror}); check its permissions") from None
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise ModelError(f"{path}: it is damaged ({where}: {fault['msg']}); copy it again") from None
    except ValueError, AttributeError, TypeError:
        raise ModelError(f"{path}: it is damaged (it is not a card in JSON); copy it again") from None


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]
