"""Which thresholds a photograph has reached."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Sign = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Signs:
    not_fundus: Sign
    unfamiliar: Sign
    """Far from the training photographs, or flawed as they were not: of one hue, tiny or misshapen."""
    obscured: Sign
    poor: Sign
    """Obscured or flawed."""
    severe: Sign
    referable: Sign
    cataract: Sign
    unsure: Sign
    coarse: Sign
    possible: Mapping[str, Sign]
    """Too likely to clear, by the name of the evidence."""
