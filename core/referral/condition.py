"""The two conditions that are screened for."""

from enum import StrEnum


class Condition(StrEnum):
    RETINOPATHY = "Referable retinopathy"
    CATARACT = "Cataract"

    @property
    def score(self) -> str:
        """Return the column of a table of predictions that holds this condition's probability."""
        return "p_cataract" if self is Condition.CATARACT else "p_referable"

    @property
    def usual_prevalence(self) -> float:
        """Return a round figure for a screened population, which users can change."""
        return 0.05 if self is Condition.CATARACT else 0.1

    @property
    def thresholds(self) -> tuple[str, str]:
        """Return the names of the `Policy` fields for its review and referral thresholds."""
        return (
            ("possible_cataract", "refer_cataract")
            if self is Condition.CATARACT
            else ("possible_retinopathy", "refer")
        )
