"""What is screened for."""

from enum import StrEnum


class Condition(StrEnum):
    RETINOPATHY = "Referable retinopathy"
    CATARACT = "Cataract"

    @property
    def score(self) -> str:
        return "p_cataract" if self is Condition.CATARACT else "p_referable"

    @property
    def usual_prevalence(self) -> float:
        """A round figure to start from."""
        return 0.05 if self is Condition.CATARACT else 0.1

    @property
    def thresholds(self) -> tuple[str, str]:
        """The policy's names for the one that stops clearing, and the one that refers."""
        return (
            ("possible_cataract", "refer_cataract")
            if self is Condition.CATARACT
            else ("possible_retinopathy", "refer")
        )
