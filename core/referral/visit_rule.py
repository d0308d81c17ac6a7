"""The one rule that turns the decisions on a visit's photographs into decisions on its eyes and on itself.

A photograph's probabilities are never moved towards those of the patient's other photographs.
`docs/visits.md` gives the figures behind that choice.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from posterior_pole.imaging.identity import Eye
from posterior_pole.referral.clinician_grade import has_both_eyes, most_pressing
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.inputs import Flag, Value

SIDES = (Eye.RIGHT, Eye.LEFT, None)
UNREADABLE = (Decision.UNGRADABLE, Decision.NOT_FUNDUS)
SUSPECT_FROM = 0.7
"""On `val`, most poor pictures with this risk score are referable, and blur alone seldom reaches it."""


class Shot(NamedTuple):
    """This is what the rule needs to know of one photograph. Its flags are those of a `Verdict`."""

    eye: Eye | None
    decision: Decision
    grade: int | None
    """This is the most probable grade, or None if the picture allows none."""
    priority: bool = False
    suspect: bool = False
    """Retinopathy shows, however poor the picture is. See `is_suspect`."""
    lacks_macula: bool = False
    lacks_only_macula: bool = False
    field: str | None = None
    """This is the landmark on which it is centred, or None if that is not known."""
    looks_like: Eye | None = None
    """This is the eye that its anatomy clearly shows."""
    spoilt: bool = False

    @property
    def is_gradable(self) -> bool:
        return self.grade is not None and self.decision not in UNREADABLE

    @property
    def looks_like_other_eye(self) -> bool:
        return self.eye is not None and self.looks_like not in (None, self.eye)

    def is_worse_than(self, other: Shot) -> bool:
        return (
            self.decision.more_urgent_than(other.decision)
            or self.priority > other.priority
            or (self.grade or 0) > (other.grade or 0)
        )


class EyeRuling(NamedTuple):
    decision: Decision
    priority: bool
    grade: int | None
    """This is the worst of its fields' most probable grades, or None if the eye is ungradable."""
    lacks_macula: bool


class Ruling(NamedTuple):
    decision: Decision
    """This is the most pressing of the eyes' decisions. A routine visit clears nobody if it has a caveat."""
    priority: bool
    caveat: str
    eyes: Mapping[Eye | None, EyeRuling]
    superseded: tuple[bool, ...]
    """This says of each shot whether a good one takes its place."""


def is_suspect(risk_score: Value) -> Flag:
    return risk_score >= SUSPECT_FROM


@lru_cache(maxsize=2**14)  # Most visits are one of a few hundred patterns.
def rule_on(shots: tuple[Shot, ...]) -> Ruling:
    """Decide on one visit from at least one shot."""
    gradable = {shot for shot in shots if shot.is_gradable}
    trusted = gradable - _misfiled(gradable)
    superseded = tuple(any(_supersedes(good, shot) for good in trusted) for shot in shots)
    counted = [shot for shot, replaced in zip(shots, superseded, strict=True) if not replaced]
    by_side = {side: [shot for shot in counted if shot.eye is side] for side in SIDES}
    eyes = {side: _rule_on_eye(fields) for side, fields in by_side.items() if fields}
    caveat = missing_eye(list(eyes)) or same_eye_twice(counted) or _missing_macula(eyes)
    return Ruling(
        most_pressing(eye.decision for eye in eyes.values()),
        any(eye.priority for eye in eyes.values()),
        caveat or _wrong_eye(gradable, trusted),
        eyes,
        superseded,
    )


def missing_eye(sides: list[Eye | None]) -> str:
    """Say why photographs of these sides do not cover both eyes, or return "" if they do."""
    if has_both_eyes(sides):
        return ""
    if not sides:
        return "no fundus photograph"
    return "eye not known" if None in sides else f"{sides[0]} eye only"


def _misfiled(shots: set[Shot]) -> set[Shot]:
    """Return those that look like the other eye. If both eyes do and none differs, the camera mirrors."""
    contradicted = {shot for shot in shots if shot.looks_like_other_eye}
    confirmed = any(shot.eye and shot.looks_like == shot.eye for shot in shots)
    return set() if has_both_eyes(shot.eye for shot in contradicted) and not confirmed else contradicted


def _supersedes(good: Shot, poor: Shot) -> bool:
    """A file that could not be read is never superseded, since nobody knows what it shows."""
    if poor.eye is None or good.eye is not poor.eye or poor.priority or poor.suspect:
        return False
    # Where two fields are taken, a poor one must not pass for a failed attempt at the other.
    same_field = good.field == poor.field or (poor.field is None and good.field == "macula")
    if not (same_field or poor.decision is Decision.NOT_FUNDUS):
        return False
    if poor.decision is Decision.UNCERTAIN and poor.spoilt:  # It may still show what the retake does not.
        shows_more = (poor.grade or 0) > (good.grade or 0) or good.lacks_macula > poor.lacks_macula
        return not (good.spoilt or shows_more)
    return poor.decision in UNREADABLE


def _rule_on_eye(fields: list[Shot]) -> EyeRuling:
    graded = [shot for shot in fields if shot.grade is not None]
    # Among photographs of unknown eyes, the macula in one may belong to the other eye.
    has_macula = fields[0].eye is not None and any(not shot.lacks_macula for shot in graded)
    decision = most_pressing(
        Decision.ROUTINE if has_macula and shot.lacks_only_macula else shot.decision for shot in fields
    )
    grade = None if decision is Decision.UNGRADABLE else max((s.grade or 0 for s in graded), default=None)
    lacks_macula = bool(graded) and all(shot.lacks_macula for shot in graded)
    return EyeRuling(decision, any(shot.priority for shot in fields), grade, lacks_macula)


def same_eye_twice(shots: list[Shot]) -> str:
    """A camera that mirrors its pictures changes the look of both eyes, so the two still differ."""
    looks = {shot.looks_like for shot in shots if shot.eye}
    seen = {shot.eye for shot in shots if shot.looks_like}
    return "both eyes look like the same eye" if has_both_eyes(seen) and len(looks - {None}) == 1 else ""


def _missing_macula(eyes: Mapping[Eye | None, EyeRuling]) -> str:
    sides = [side for side, eye in eyes.items() if side and eye.lacks_macula]
    return f"{' and '.join(sides)} macula not in view" if sides else ""


def _wrong_eye(gradable: set[Shot], trusted: set[Shot]) -> str:
    """Name an eye whose macula is only in photographs that look like the other eye."""
    for side in Eye:
        of_macula = {shot for shot in gradable if shot.eye is side and not shot.lacks_macula}
        if of_macula and not of_macula & trusted:
            return f"the {side} eye's photograph looks like the other eye"
    return ""
