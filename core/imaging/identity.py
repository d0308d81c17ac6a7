"""Whose eye a photograph shows, and when it was taken."""

import unicodedata
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

EARLIEST = date(2000, 1, 1)
"""An earlier date is a birthday, or comes from a camera whose clock was never set."""


class Eye(StrEnum):
    RIGHT = "right"
    LEFT = "left"


@dataclass(frozen=True)
class Identity:
    """What a file says of itself. What it does not say for certain is left empty."""

    code: str = ""
    eye: Eye | None = None
    taken: date | None = None
    name: str = ""
    born: str = ""
    slot: str | None = None
    """The eye and date in the file's name. None if tags gave the patient, which are trusted further."""
    remark: str = ""

    @property
    def stem(self) -> str | None:
        return key(self.code)


def key(code: str) -> str | None:
    """The same for every way of typing one code."""
    return unicodedata.normalize("NFC", " ".join(code.split())).casefold() or None


def plausible(day: date) -> bool:
    return day > EARLIEST and (day - date.today()).days <= 1  # The camera may be in another time zone.
