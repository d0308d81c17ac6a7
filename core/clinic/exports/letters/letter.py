"""Describe a letter as it is handed to the template, `letter.typ`."""

from dataclasses import dataclass

TITLE = "Result of diabetic eye screening"
LOINC_CODE = ("103592-2", "Retinal eye screening report Document")
"""FHIR and DICOM name this kind of document by this code and its meaning."""


@dataclass(frozen=True)
class Histogram:
    """One probability's draws. Each position is a share of the axis, from 0 to 1."""

    label: str
    value: str
    bars: list[float]
    """The heights, as shares of the tallest."""
    mean: float
    interval: list[float]
    threshold: float | None


@dataclass(frozen=True)
class EyeColumn:
    title: str
    picture: bytes | None
    """It is a JPEG file."""
    headline: str
    lines: list[str]
    histograms: tuple[Histogram, ...] = ()


@dataclass(frozen=True)
class PosteriorsPage:
    eyes: list[EyeColumn]
    ticks: list[tuple[float, str]]
    legend: str


@dataclass(frozen=True)
class Letter:
    clinic: str
    address: list[str]
    title: str
    marks: list[str]
    """Warnings, such as that the letter is provisional, which stand at the top of every page."""
    patient: list[tuple[str, str]]
    """Each detail has a label and a value."""
    action: str
    pressing: bool
    """The action is a referral, and is framed more heavily."""
    advice: list[str]
    eyes: list[EyeColumn]
    closing: list[tuple[str, str]]
    small_print: str
    footer: list[str]
    """It names the patient and the visit, so that no page can stray into another's letter."""
    posteriors: PosteriorsPage | None = None


def title_of(amended: bool) -> str:
    return f"{TITLE} (amended)" if amended else TITLE
