"""How long work tells of its progress."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Track(Protocol):
    """Passes items on while it shows progress."""

    def __call__(self, items: Iterable[Item], /, *, total: int, description: str) -> Iterable[Item]: ...


def untracked(items: Iterable[Item], /, *, total: int, description: str) -> Iterable[Item]:
    return items
