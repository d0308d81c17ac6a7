"""Upgrade a card of format 1, which left unsaid what every model then was. Nothing here may change."""

import hashlib
from typing import Any

from pydantic_core import to_json

EXTRACTOR = "1c80582a"
"""Stored features that do not name their extractor were made by this one."""

_FINDINGS = ("cataract", "ungradable", "not_fundus", "glaucoma", "amd", "myopia", "other_disease", "dme")
_DEFAULTS: dict[str, dict[str, Any]] = {
    "card": {"network": None, "format": 1},
    "framing": {"side": 448, "quality": 85},
    "policy": {"refer_when_poor": 0.9, "measure": "entropy"},
    "network": {"dropout": 0.0, "prior": "normal", "gates": "mc-dropout"},
}


def upgraded(card: dict[str, Any]) -> dict[str, Any]:
    """Return the same card in format 2."""
    tasks = {"dr_grade": {"classes": 5, "seed": 0}}
    tasks |= {name: {"classes": 2, "seed": seed} for seed, name in enumerate(_FINDINGS, 1)}
    return card | {
        "architecture": "densenet121",
        "pooling": "generalised-mean-3",
        "tasks": tasks,
        "format": 2,
    }


def former_version(card: dict[str, Any]) -> str:
    """Return the version under which stores know this model: a checksum of its whole card."""
    return hashlib.sha256(to_json(_without_defaults(card, "card"))).hexdigest()[:8]


def _without_defaults(part: Any, name: str) -> Any:
    if not isinstance(part, dict):
        return part
    if name in ("settings", "validation", "policy"):
        part = {key: float(value) if isinstance(value, int) else value for key, value in part.items()}
    defaults = _DEFAULTS.get(name, {}).items()
    return {key: _without_defaults(value, key) for key, value in part.items() if (key, value) not in defaults}
