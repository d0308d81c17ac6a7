"""Which of a policy's thresholds a photograph has reached."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Trigger = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Triggers:
    invalid: Trigger
    """The model's output is not a number."""
    not_fundus: Trigger
    unfamiliar: Trigger
    """The picture is far from the training photographs, or is of one hue, tiny or misshapen."""
    obscured: Trigger
    """The model finds the picture too poor to grade, or so damaged that it may hide too much."""
    poor: Trigger
    """The picture is obscured, or is of one hue, tiny or misshapen."""
    severe: Trigger
    see_first: Trigger
    """Severe disease has reached its threshold, or is more likely than not on a picture too poor to tell."""
    referable: Trigger
    maculopathy: Trigger
    """Maculopathy has reached its referral threshold."""
    cataract: Trigger
    uncertain: Trigger
    """The grade's uncertainty has reached its threshold."""
    never_cleared: Trigger
    """The picture can show disease, but cannot rule it out."""
    lacks_macula: Trigger
    """The macula is not in view, so the picture cannot clear an eye on its own."""
    possible: Mapping[str, Trigger]
    """Referable retinopathy, or the finding of that name, has reached its review threshold."""
