"""A model's card: what it is, how to frame its input, its thresholds, and how it did on `val`."""

from dataclasses import dataclass
from typing import Literal

from posterior_pole.imaging.framing import Framing
from posterior_pole.options import Method, PriorName, Recipe
from posterior_pole.referral.policy import Policy


@dataclass(frozen=True)
class HeadCard:
    settings: dict[str, float | str]
    validation: dict[str, float | None]


@dataclass(frozen=True)
class MethodCard:
    policy: Policy
    heads: dict[str, HeadCard]


@dataclass(frozen=True)
class NetworkCard:
    """A paper's network, which takes the place of one head."""

    recipe: Recipe
    dropout: float = 0.0
    prior: PriorName = "normal"
    gates: Method = Method.MC_DROPOUT
    """The method whose heads give everything else."""


@dataclass(frozen=True)
class Card:
    description: str
    terms: str
    credits: list[str]
    pictures: dict[str, dict[str, int]]
    """How many the heads were fitted on and calibrated on, by split and source."""
    framing: Framing
    default_method: Method
    methods: dict[Method, MethodCard]
    sha256: dict[str, str]
    network: NetworkCard | None = None
    format: Literal[1] = 1
