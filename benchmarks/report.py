"""Print results as the Markdown tables that the docs hold."""

from collections.abc import Mapping, Sequence


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    print(f"\n### {title}\n")
    columns = list(rows[0])
    for cells in (columns, ["---"] * len(columns), *([row[name] for name in columns] for row in rows)):
        print("|", " | ".join(map(_cell, cells)), "|", flush=True)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def share(chosen: Sequence[bool]) -> str:
    count = int(sum(chosen))
    return f"{count} of {len(chosen)} ({count / len(chosen):.1%})"
