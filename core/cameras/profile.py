"""A camera's profile lists the specks of dust that are known on its sensor."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

from pydantic import TypeAdapter

from posterior_pole.cameras.signature import Signature


@dataclass(frozen=True)
class Speck:
    """A speck's place and radius are in units of the sensor's longer side."""

    x: float
    y: float
    radius: float
    """A disc of this radius is painted out."""
    contrasts: tuple[float, ...]
    """These are its usual contrasts at each scale."""
    share: float
    """This share of the photographs showed it while it was there."""
    gone_after: int | None = None
    """This is the order of the last photograph that showed it, once later ones have proved it gone."""

    def was_there(self, order: int | None) -> bool:
        """Return whether it was on the sensor for a photograph. One without an order is taken as new."""
        return self.gone_after is None or (order is not None and order <= self.gone_after)

    def is_at(self, other: Speck) -> bool:
        return math.hypot(self.x - other.x, self.y - other.y) < self.radius / 2

    def is_same_as(self, other: Speck) -> bool:
        return self.is_at(other) and (self.gone_after is None) == (other.gone_after is None)


@dataclass(frozen=True)
class Profile:
    """This is what a camera's own photographs have shown of its dust."""

    signature: Signature
    photographs: int
    """It was learnt from this many photographs, not counting copies."""
    specks: tuple[Speck, ...] = ()

    @cached_property
    def version(self) -> str:
        """Return eight characters that change whenever the dust does."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:8]

    @property
    def present(self) -> tuple[Speck, ...]:
        """Return the specks that are on the sensor now."""
        return tuple(speck for speck in self.specks if speck.gone_after is None)

    def has_same_dust_as(self, other: Profile) -> bool:
        return len(self.specks) == len(other.specks) and all(
            any(map(speck.is_same_as, other.specks)) for speck in self.specks
        )

    def to_json(self) -> str:
        return _JSON.dump_json(self).decode()

    @classmethod
    def from_json(cls, text: str | bytes) -> Profile:
        return _JSON.validate_json(text)


_JSON = TypeAdapter(Profile)
