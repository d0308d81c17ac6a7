"""Print progress bars and errors on standard error."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text


def track[Item](items: Iterable[Item], /, *, total: int, description: str) -> Iterator[Item]:
    columns = (
        description,
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    with Progress(*columns, console=Console(stderr=True)) as progress:
        yield from progress.track(items, total=total)


def print_error(error: object) -> None:
    Console(stderr=True, soft_wrap=True).print(plain(f"posterior-pole: {error}"))


def plain(text: str) -> Text:
    """Return a user's text with markup disabled and control characters escaped."""
    return Text("".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text))
