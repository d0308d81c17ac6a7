"""Make the small record of a photograph from which its camera's profile is learnt."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from posterior_pole.cameras.sensor import Sensor, Transform, scale_of, transformed
from posterior_pole.cameras.signature import Signature, sensor_of, signature_of
from posterior_pole.cameras.spots import Spots, find_spots
from posterior_pole.cameras.vessels import Pattern, vessel_pattern
from posterior_pole.imaging.framing import Frame


@dataclass(frozen=True, eq=False)
class Observation:
    """This holds a photograph's dark spots and the pattern of its vessels, in the sensor's coordinates."""

    signature: Signature
    orientation: int
    to_sensor: Transform = field(repr=False)
    """This maps pixels of the framed photograph to places on the sensor."""
    spots: Spots = field(repr=False)
    vessels: Pattern = field(repr=False)
    patient: str = ""
    """This text is the same for all of a patient's photographs, or empty if the patient is unknown."""
    order: int | None = None
    """This number grows with time, if the order of the photographs is known."""

    @property
    def sensor(self) -> Sensor:
        return Sensor(self.signature.width, self.signature.height, self.orientation)

    @cached_property
    def pixel(self) -> float:
        """Return the size on the sensor of one pixel of the frame."""
        return scale_of(self.to_sensor)

    def to_bytes(self) -> bytes:
        """Return everything but the signature, the patient and the order, in about 8 kB."""
        stream = io.BytesIO()
        np.savez_compressed(
            stream,
            orientation=self.orientation,
            to_sensor=self.to_sensor,
            places=self.spots.places.astype(np.float32),
            contrasts=self.spots.contrasts.astype(np.float16),
            vessels=self.vessels,
        )
        return stream.getvalue()

    @classmethod
    def from_bytes(
        cls, content: bytes, signature: Signature, patient: str = "", order: int | None = None
    ) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            spots = Spots(arrays["places"].astype(np.float64), arrays["contrasts"].astype(np.float64))
            orientation = int(arrays["orientation"])
            return cls(signature, orientation, arrays["to_sensor"], spots, arrays["vessels"], patient, order)


def observe(framed: Frame) -> Observation:
    """Return the record of a framed photograph that has not been compressed yet."""
    sensor = sensor_of(framed)
    to_sensor = sensor.from_frame(framed.placement, len(framed.pixels))
    found = find_spots(framed.pixels)
    # Rounded as they are stored, so that a stored record leads to the same result as a fresh one.
    places = transformed(found.places, to_sensor).astype(np.float32).astype(np.float64)
    contrasts = found.contrasts.astype(np.float16).astype(np.float64)
    return Observation(
        signature_of(framed),
        sensor.orientation,
        to_sensor,
        Spots(places, contrasts),
        vessel_pattern(framed.pixels, to_sensor),
    )
