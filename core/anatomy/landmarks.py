"""What a photograph shows of the eye's anatomy. This module is light, so that any page may import it."""

from dataclasses import dataclass
from enum import StrEnum

from posterior_pole.imaging.identity import Eye

SURE_OF_EYE = 0.95
"""From this probability, a photograph's anatomy may contradict the eye that was stated for it."""
SURE_OF_FIELD = 0.8
LIKELY_IN_VIEW = 0.5


class FieldCentre(StrEnum):
    """The landmark on which a photograph is centred."""

    MACULA = "macula"
    DISC = "disc"
    OTHER = "other"

    @property
    def label(self) -> str:
        return "Off-centre" if self is FieldCentre.OTHER else f"{self.capitalize()}-centred"


@dataclass(frozen=True)
class Landmark:
    """A point in shares of the whole photograph's width and height, so that it fits at any resolution."""

    x: float
    y: float
    confidence: float
    """This is the probability that the true centre lies within one disc radius of this point."""

    def in_pixels(self, width: int, height: int) -> tuple[float, float]:
        return self.x * width, self.y * height


@dataclass(frozen=True)
class Anatomy:
    """The disc and the fovea are None if they lie outside the picture or cannot be made out."""

    disc: Landmark | None
    fovea: Landmark | None
    disc_diameter: float
    """This is a share of the whole photograph's width."""
    right_eye: float
    """This is the probability of a right eye, if the camera neither mirrors nor inverts its pictures."""
    field: FieldCentre
    field_confidence: float
    macula_in_view: float
    """This is the probability that the picture shows the retina around the fovea."""

    @property
    def eye(self) -> Eye:
        """Return the likelier eye."""
        return Eye.RIGHT if self.right_eye >= 0.5 else Eye.LEFT

    @property
    def eye_confidence(self) -> float:
        return max(self.right_eye, 1 - self.right_eye)

    @property
    def shows_macula(self) -> bool:
        return self.macula_in_view >= LIKELY_IN_VIEW

    @property
    def sure_field(self) -> FieldCentre | None:
        """Return the field if the picture is clearly centred on the macula or on the disc."""
        is_sure = self.field is not FieldCentre.OTHER and self.field_confidence >= SURE_OF_FIELD
        return self.field if is_sure else None

    def contradicts(self, stated: Eye | None) -> bool:
        """Return whether the picture clearly looks like the other eye than the stated one."""
        return stated is not None and stated != self.eye and self.eye_confidence >= SURE_OF_EYE
