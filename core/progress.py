"""Define how long-running work reports its progress."""

from collections.abc import Iterable
from typing import Protocol


class Track(Protocol):
    """A tracker yields the items that it is given, and shows how many have been taken."""

    def __call__[Item](self, items: Iterable[Item], /, *, total: int, description: str) -> Iterable[Item]: ...


def untracked[Item](items: Iterable[Item], /, *, total: int, description: str) -> Iterable[Item]:
    return items


def with_bar[Item](items: Iterable[Item], /, *, total: int, description: str) -> Iterable[Item]:
    """Show a bar of plain text, which a notebook can draw without widgets."""
    from tqdm import tqdm

    return tqdm(items, description, total, unit="")
