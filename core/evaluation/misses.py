"""Count the diseased eyes that get a milder decision than their label calls for."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterior_pole.inference.summaries import inputs_of_many
from posterior_pole.models.card import GRADE
from posterior_pole.referral.clinician_grade import REFERRALS
from posterior_pole.referral.decision import Decision
from posterior_pole.referral.policy import Policy
from posterior_pole.terms import FINDINGS, GATES, GRADES, REFERABLE_FROM, REVIEWED_FINDINGS, SEVERE_FROM


class Shortfall(StrEnum):
    """How a decision falls short. An eye that is cleared falls short in every way."""

    CLEARED = "cleared"
    NOT_REFERRED = "not referred"
    NOT_URGENT = "not urgent"
    NOT_LISTED_FIRST = "not listed first"


@dataclass(frozen=True)
class Miss:
    """A kind of miss: an eye whose label for `task` is `lowest` or more gets too mild a decision."""

    task: str
    lowest: int
    shortfall: Shortfall

    @property
    def label(self) -> str:
        disease = _RETINOPATHY[self.lowest] if self.task == GRADE else FINDINGS[self.task]
        return f"{disease}: {self.shortfall}"

    def eyes(self, table: pd.DataFrame) -> NDArray[np.bool_]:
        """Mark the rows that can be missed in this way."""
        return table.reindex(columns=[self.task])[self.task].ge(self.lowest).to_numpy(bool)


PROLIFERATIVE = len(GRADES) - 1
_RETINOPATHY = {
    REFERABLE_FROM: "Referable retinopathy",
    SEVERE_FROM: "Severe NPDR or PDR",
    PROLIFERATIVE: "PDR",
}
_UP_TO_REFERRAL = (Shortfall.CLEARED, Shortfall.NOT_REFERRED)

# Worse grades are also counted apart, so that catching a milder eye cannot make up for losing one of them.
MISSES = (
    *(Miss(GRADE, REFERABLE_FROM, shortfall) for shortfall in _UP_TO_REFERRAL),
    *(Miss(GRADE, lowest, shortfall) for lowest in (SEVERE_FROM, PROLIFERATIVE) for shortfall in Shortfall),
    Miss("cataract", 1, Shortfall.NOT_REFERRED),
    *(Miss(finding.name, 1, Shortfall.CLEARED) for finding in REVIEWED_FINDINGS),
    *(Miss(gate, 1, Shortfall.CLEARED) for gate in GATES),
)


def shortfalls(scored: pd.DataFrame, policy: Policy) -> dict[Shortfall, NDArray[np.bool_]]:
    """Mark the rows whose decision would fall short in each way, whatever their labels."""
    inputs = inputs_of_many(scored)
    decisions = policy.decide_all(inputs)
    return {
        Shortfall.CLEARED: decisions == Decision.ROUTINE,
        Shortfall.NOT_REFERRED: ~np.isin(decisions, REFERRALS),
        Shortfall.NOT_URGENT: decisions != Decision.URGENT,
        # An unfamiliar picture is never called urgent, but heads the worklist if it looks severe.
        Shortfall.NOT_LISTED_FIRST: ~policy.triggers(inputs).severe | (decisions == Decision.NOT_FUNDUS),
    }


def count_misses(scored: pd.DataFrame, policy: Policy) -> dict[Miss, int]:
    """Count each kind of miss for which the table has any diseased eye."""
    short = shortfalls(scored, policy)
    return {
        miss: int(short[miss.shortfall][eyes].sum()) for miss in MISSES if (eyes := miss.eyes(scored)).any()
    }
