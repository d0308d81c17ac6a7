"""Format text for elements that render Markdown, in which users' text must stay text."""

import re
from collections.abc import Iterable, Sequence


def literal(text: str) -> str:
    """Wrap text in a code span, the only Markdown in which Streamlit makes no links, emoji or pictures."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.splitlines())} {fence}"


def counted(number: int, thing: str) -> str:
    """Return a number with its noun, such as "1 case" or "1,200 cases"."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table. Its cells are not escaped, so they must not hold users' text."""
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows))
