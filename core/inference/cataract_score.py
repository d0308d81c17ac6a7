"""The posterior of a cataract's score, from 0 for a clear lens to 10."""

from dataclasses import dataclass
from statistics import NormalDist

from posterior_pole.inference.posterior import CREDIBLE_LEVEL
from posterior_pole.terms import HIGHEST_CATARACT_SCORE, severity_of


@dataclass(frozen=True)
class CataractScore:
    """This is a normal distribution whose tails are clipped to the score's scale."""

    unclipped: NormalDist

    @property
    def median(self) -> float:
        return _clipped(self.unclipped.median)

    @property
    def severity(self) -> str:
        """Return "none", "mild", "moderate" or "severe"."""
        return severity_of(self.median)

    def interval(self, level: float = CREDIBLE_LEVEL) -> tuple[float, float]:
        """Return the central credible interval."""
        return _clipped(self.unclipped.inv_cdf((1 - level) / 2)), _clipped(
            self.unclipped.inv_cdf((1 + level) / 2)
        )

    def as_text(self, level: float = CREDIBLE_LEVEL) -> str:
        """Return text such as "moderate, 5.8 of 10 (3.4-8.2)"."""
        low, high = self.interval(level)
        return f"{self.severity}, {self.median:.1f} of {HIGHEST_CATARACT_SCORE} ({low:.1f}-{high:.1f})"

    def __str__(self) -> str:
        return self.as_text()


def _clipped(score: float) -> float:
    return min(max(score, 0.0), float(HIGHEST_CATARACT_SCORE))
