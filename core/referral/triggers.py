"""Which thresholds a photograph has reached."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Trigger = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Triggers:
    not_fundus: Trigger
    unfamiliar: Trigger
    """Far from the training photographs, or flawed as they were not: of one hue, tiny or misshapen."""
    obscured: Trigger
    poor: Trigger
    """Obscured or flawed."""
    severe: Trigger
    referable: Trigger
    cataract: Trigger
    unsure: Trigger
    coarse: Trigger
    possible: Mapping[str, Trigger]
    """Too likely to clear, by the name of the evidence."""
