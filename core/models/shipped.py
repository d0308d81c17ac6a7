"""List the models that come with this release, without loading their weights."""

from functools import cache
from pathlib import Path

from posterior_pole import weights
from posterior_pole.models.card import CARD, read_card

SHIPPED = Path(weights.__file__).parent


def shipped_models() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD}"))


@cache
def shipped_versions() -> dict[str, str]:
    """Return the version of each shipped model, by its name."""
    return {name: read_card(SHIPPED / name).version for name in shipped_models()}
