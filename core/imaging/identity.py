"""Describe whose eye a photograph shows, and when it was taken."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

EARLIEST = date(2000, 1, 1)
"""An earlier date is a date of birth, or comes from a camera whose clock was never set."""

_PLACEHOLDER_WORDS = (
    "anon|anonym|anonyme|anonymous|anonymi[sz](?:ed|é)|anonymisiert|an[oóô]nim[oa]|anonimiz(?:ado|zato)"
    "|anoniem|pseudonymi[sz]ed|erased|omitted|suppressed|stripped|scrubbed|blank|unavailable"
    "|unk|unknown|unbekannt|inconnu|desconocido|onbekend|unidentified|unnamed|unspecified|unassigned|undefined"
    "|removed|deleted|deid|deidentified|redacted|withheld|blinded|masked|hidden|confidential"
    "|none|null|empty|missing|default|dummy|test|demo|temp|tbd|pending|placeholder"
    "|no(?:id|name)|not(?:available|applicable|known|provided|given|recorded|stated|set|specified)"
    "|patient|id|mrn|name|firstname|lastname|surname|(?:john|jane)doe|doe(?:john|jane)"
)
_PLACEHOLDER = re.compile(rf"(?:{_PLACEHOLDER_WORDS})+|na|nn|nan|nil|x*")
_PLACEHOLDER_BIRTH_DATES = {"1858-11-17", "1899-12-30", "1900-01-01", "1901-01-01"}
_DATE = re.compile(r"(\d{4})(?:([-.:/]?)(\d\d)(?:\2(\d\d))?)?")


class Eye(StrEnum):
    RIGHT = "right"
    LEFT = "left"


@dataclass(frozen=True)
class Identity:
    """The patient, eye and date that a file states. Whatever it does not state for certain is left empty."""

    identifier: str = ""
    """The patient ID."""
    eye: Eye | None = None
    taken: date | None = None
    name: str = ""
    birth_date: str = ""
    """It is written as YYYY-MM-DD, or as YYYY-MM or YYYY if the file gives no more."""
    sex: str = ""
    issuer: str = ""
    """The hospital or system that assigned the patient ID. Two issuers may give one ID to two people."""
    eye_and_date_in_name: str | None = None
    """Two files with one patient ID and the same value here may be of two people who share that ID.

    It is None if DICOM tags gave the patient ID, because tags are trusted further than a file name.
    """
    remark: str = ""
    """If the file is ambiguous, this says what a person should correct."""

    @property
    def source_id(self) -> str | None:
        """The normalised patient ID that the file gives, which several patients on record may share."""
        return normalise_id(self.identifier)


def normalise_id(identifier: str) -> str | None:
    """Return one spelling for every way of typing a patient ID, or None for an empty ID."""
    return unicodedata.normalize("NFC", " ".join(identifier.split())).casefold() or None


def is_placeholder(text: str) -> bool:
    """Tell whether an ID or name is empty, or is one that exports give to everybody, such as "REMOVED"."""
    return _PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", text.casefold())) is not None


def is_plausible_date(day: date) -> bool:
    """Tell whether a photograph can have been taken on this day. Tomorrow is allowed, for time zones."""
    return day > EARLIEST and (day - date.today()).days <= 1


def iso_date(text: str) -> str:
    """Return a DICOM or EXIF date as YYYY-MM-DD, or as YYYY-MM or YYYY if it is partial, or else ""."""
    match = _DATE.match(text.strip())
    if not match or not int(match[1]):
        return ""
    year, _, month, day = match.groups("00")
    return year if month == "00" else f"{year}-{month}" if day == "00" else f"{year}-{month}-{day}"


def real_birth_date(text: str) -> str:
    """Return a date of birth as `iso_date` does, but "" for those that software fills in by default."""
    born = iso_date(text)
    return born if "1850" < born <= str(date.today()) and born not in _PLACEHOLDER_BIRTH_DATES else ""
