"""Tell cameras apart by their tags, and otherwise by the picture's size and the field's outline."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
from pydantic import TypeAdapter

from posterior_pole.cameras.sensor import Sensor, transformed
from posterior_pole.imaging.framing import Frame
from posterior_pole.imaging.io.camera_tags import CameraTags

OUTLINE_TOLERANCE = 0.06
"""This is a share of the sensor. A dark rim, or a loose mount, moves an edge by up to 0.03."""
SHAPE_TOLERANCE = 0.01
CROP_TOLERANCE = 0.08
"""Exports that are cropped to the retina differ in size by about this share from one eye to the next."""


@dataclass(frozen=True)
class Signature:
    """This is what a photograph says of the camera that took it."""

    device: str
    """This is the make and model, or empty if the file has no such tags."""
    serial: str
    width: int
    height: int
    outline: tuple[float, float, float, float]
    """These are the left, top, right and bottom of the lit field, as shares of the stored picture."""
    in_use_since: date | None = None
    """A clinic sets this for a camera that replaced a like one, since no file tells the two apart."""

    @property
    def label(self) -> str:
        """Return a name for a camera that nobody has named."""
        size = f"{self.width} \N{MULTIPLICATION SIGN} {self.height}"
        if not self.device:
            return f"Camera {size}"
        return f"{self.device} ({self.serial or size})"

    @property
    def cropped(self) -> bool:
        """Return whether the retina reaches all four edges, as it does in a cropped export."""
        return self.distance_from((0, 0, 1, 1)) < 0.02

    def has_shape_of(self, other: Signature) -> bool:
        """Return whether a place on one sensor is also a place on the other, at any resolution."""
        return math.isclose(self.width / self.height, other.width / other.height, rel_tol=SHAPE_TOLERANCE)

    def has_format_of(self, other: Signature) -> bool:
        """Return whether the tags and the picture's size are those of one camera."""
        if (self.device, self.serial) != (other.device, other.serial):
            return False
        if self.cropped and other.cropped:
            sides = (self.width, other.width), (self.height, other.height)
            return all(math.isclose(*pair, rel_tol=CROP_TOLERANCE) for pair in sides)
        if self.serial:
            return self.has_shape_of(other)
        return (self.width, self.height) == (other.width, other.height)

    def matches(self, other: Signature) -> bool:
        """Return whether both come from one camera. A serial number outweighs the outline."""
        same_outline = self.distance_from(other.outline) <= OUTLINE_TOLERANCE
        return self.has_format_of(other) and (bool(self.serial) or same_outline)

    def distance_from(self, outline: tuple[float, float, float, float]) -> float:
        return max(abs(ours - theirs) for ours, theirs in zip(self.outline, outline, strict=True))

    def to_json(self) -> str:
        return _JSON.dump_json(self).decode()

    @classmethod
    def from_json(cls, text: str) -> Signature:
        return _JSON.validate_json(text)


_JSON = TypeAdapter(Signature)


def sensor_of(framed: Frame) -> Sensor:
    tags = _tags_of(framed)
    return Sensor(tags.width, tags.height, tags.orientation)


def signature_of(framed: Frame) -> Signature:
    tags, sensor, field = _tags_of(framed), sensor_of(framed), framed.placement.photograph
    corners = np.array([[field.left, field.top], [field.right, field.bottom]])
    corners = transformed(corners, sensor.from_photograph()) / sensor.extent
    (left, top), (right, bottom) = np.sort(corners, axis=0).round(3).tolist()
    return Signature(tags.device, tags.serial, tags.width, tags.height, (left, top, right, bottom))


def _tags_of(framed: Frame) -> CameraTags:
    return framed.camera or CameraTags(framed.pixels.shape[1], framed.pixels.shape[0])


def closest[Key](signature: Signature, known: Mapping[Key, Signature]) -> Key | None:
    """Return the key of the known camera that matches best, or None for a new camera."""
    matching = [key for key, other in known.items() if signature.matches(other)]
    return min(matching, key=lambda key: signature.distance_from(known[key].outline), default=None)
