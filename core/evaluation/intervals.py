"""95% confidence intervals that count a patient's two eyes as less than two patients."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from posterior_pole.evaluation.metrics import Classes, Metric, known, unweighted
from posterior_pole.inference.uncertainty import Floats

TAILS = (0.025, 0.975)
RESAMPLES, AT_ONCE = 1000, 100
FEWEST_PATIENTS, FEWEST_EVENTS = 10, 5


@dataclass(frozen=True)
class Estimate:
    """None where the cases are too few, or of one kind only."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def is_surely_under(self, value: float) -> bool:
        return self.high is not None and self.high < value

    def as_text(self, style: str = ".3f") -> str:
        if self.value is None:
            return "no such cases"
        if self.low is None or self.high is None:
            return f"{self.value:{style}} (too few for an interval)"
        return f"{self.value:{style}} ({self.low:{style}} to {self.high:{style}})"


@dataclass(frozen=True)
class Proportion:
    share: float
    effective_cases: float
    """As many independent cases as would pin the share as well."""

    @property
    def estimate(self) -> Estimate:
        """Clopper and Pearson's interval on the effective number (Korn and Graubard 1998)."""
        hits, misses = self.share * self.effective_cases, (1 - self.share) * self.effective_cases
        low = float(betaincinv(hits, misses + 1, TAILS[0])) if hits else 0.0
        return Estimate(self.share, low, float(betaincinv(hits + 1, misses, TAILS[1])) if misses else 1.0)

    def plausible(self, random: np.random.Generator, count: int) -> Floats:
        """Draws from its Jeffreys posterior."""
        hits = self.share * self.effective_cases
        return random.beta(hits + 0.5, self.effective_cases - hits + 0.5, count)


def proportion(hit: NDArray[np.bool_], patients: Classes) -> Proportion | None:
    """`patients` holds a small whole number per case."""
    if not len(hit):
        return None
    share, people = float(hit.mean()), int(np.count_nonzero(np.bincount(patients)))
    variance = (np.bincount(patients, hit - share) ** 2).sum() / len(hit) ** 2
    if (
        min(hit.sum(), (~hit).sum()) < FEWEST_EVENTS
    ):  # Little shows how alike the eyes are, so take the worst.
        return Proportion(share, people)
    return Proportion(share, min(len(hit), share * (1 - share) / max(variance, 1e-300)))


def resamples(patients: Classes) -> Iterator[Floats]:
    """Weights `(AT_ONCE, cases)` from drawing patients with replacement."""
    random, (people, patient) = np.random.default_rng(0), np.unique(patients, return_inverse=True)
    for _ in range(RESAMPLES // AT_ONCE):
        drawn = random.integers(len(people), size=(AT_ONCE, len(people)))
        yield np.array([np.bincount(row, minlength=len(people))[patient] for row in drawn], float)


def bootstrap(metrics: Mapping[str, Metric], patients: Classes) -> dict[str, Estimate]:
    """Percentile intervals. None where a tenth of the resamples give no value, or all give the same."""
    values = {name: unweighted(metric, len(patients)) for name, metric in metrics.items()}
    if len(np.unique(patients)) < FEWEST_PATIENTS:
        return {name: Estimate(value) for name, value in values.items()}
    drawn = np.hstack([[metric(weights) for metric in metrics.values()] for weights in resamples(patients)])
    return {
        name: Estimate(value, *map(known, np.nanquantile(row, TAILS)))
        if np.isnan(row).mean() < 0.1 and np.ptp(np.nanquantile(row, TAILS)) > 0
        else Estimate(value)
        for (name, value), row in zip(values.items(), drawn, strict=True)
    }
