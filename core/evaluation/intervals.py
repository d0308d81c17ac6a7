"""Give 95% confidence intervals that allow for the correlation between a patient's eyes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from posterior_pole.evaluation.metrics import Classes, Metric, nan_to_none, unweighted
from posterior_pole.inference.uncertainty import Floats

TAILS = (0.025, 0.975)
RESAMPLES, BATCH = 1000, 100
MIN_PATIENTS, MIN_EVENTS = 10, 5


@dataclass(frozen=True)
class Estimate:
    """A value and its interval. Either is None where the cases are too few, or all of one class."""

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
    """The effective sample size: the number of independent cases that would be as precise."""

    @property
    def estimate(self) -> Estimate:
        """The Clopper-Pearson interval on the effective sample size (Korn and Graubard 1998)."""
        hits, misses = self.share * self.effective_cases, (1 - self.share) * self.effective_cases
        low = float(betaincinv(hits, misses + 1, TAILS[0])) if hits else 0.0
        return Estimate(self.share, low, float(betaincinv(hits + 1, misses, TAILS[1])) if misses else 1.0)

    def posterior_draws(self, random: np.random.Generator, count: int) -> Floats:
        """Draw the proportion from its posterior under the Jeffreys prior."""
        hits = self.share * self.effective_cases
        return random.beta(hits + 0.5, self.effective_cases - hits + 0.5, count)


def proportion(hit: NDArray[np.bool_], patients: Classes) -> Proportion | None:
    """Estimate a proportion from cases clustered by patient. Patients are numbered from 0."""
    if not len(hit):
        return None
    share, people = float(hit.mean()), int(np.count_nonzero(np.bincount(patients)))
    variance = (np.bincount(patients, hit - share) ** 2).sum() / len(hit) ** 2
    # So few events cannot show how alike a patient's eyes are, so they are taken to be identical.
    if min(hit.sum(), (~hit).sum()) < MIN_EVENTS:
        return Proportion(share, people)
    return Proportion(share, min(len(hit), share * (1 - share) / max(variance, 1e-300)))


def resamples(patients: Classes) -> Iterator[Floats]:
    """Draw patients with replacement, and yield the cases' weights as `(BATCH, cases)`."""
    random, (people, patient) = np.random.default_rng(0), np.unique(patients, return_inverse=True)
    for _ in range(RESAMPLES // BATCH):
        drawn = random.integers(len(people), size=(BATCH, len(people)))
        yield np.array([np.bincount(row, minlength=len(people))[patient] for row in drawn], float)


def bootstrap(metrics: Mapping[str, Metric], patients: Classes) -> dict[str, Estimate]:
    """Give percentile intervals, unless a tenth of the resamples have no value, or all have the same."""
    values = {name: unweighted(metric, len(patients)) for name, metric in metrics.items()}
    if len(np.unique(patients)) < MIN_PATIENTS:
        return {name: Estimate(value) for name, value in values.items()}
    drawn = np.hstack([[metric(weights) for metric in metrics.values()] for weights in resamples(patients)])
    return {
        name: Estimate(value, *map(nan_to_none, np.nanquantile(row, TAILS)))
        if np.isnan(row).mean() < 0.1 and np.ptp(np.nanquantile(row, TAILS)) > 0
        else Estimate(value)
        for (name, value), row in zip(values.items(), drawn, strict=True)
    }
