"""Compare a retrained model with the old one, on patients that neither was trained on."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from posterior_pole.disk import write_atomically
from posterior_pole.errors import ModelError
from posterior_pole.evaluation.classification import LabelledPredictions
from posterior_pole.evaluation.cohorts import without_disease
from posterior_pole.evaluation.intervals import Estimate, bootstrap
from posterior_pole.evaluation.misses import Miss, Shortfall, count_misses, shortfalls
from posterior_pole.evaluation.screening import CLEARED, Accuracy, Population
from posterior_pole.referral.condition import Condition
from posterior_pole.referral.policy import Policy
from posterior_pole.training.sample_size import can_compare

COMPARISON = "comparison.json"
METRICS = ("log_loss", "kappa", "accuracy", "auc")
MIN_AUC, MAX_AUC_LOSS, MIN_STILL_CLEARED = 0.8, 0.02, 2 / 3


class Conclusion(StrEnum):
    BETTER = "Better"
    UNCLEAR = "No clear difference"
    WORSE = "Worse"
    MISSES_MORE = "Misses more disease"
    CLEARS_FEWER = "Clears far fewer"
    DOUBTFUL_LABELS = "Check the labels"
    TOO_FEW = "Too few cases to tell"


FAILURES = (Conclusion.MISSES_MORE, Conclusion.WORSE)


class Scored(NamedTuple):
    """A model's scores for some labelled photographs, and the thresholds that it decides by."""

    table: pd.DataFrame
    policy: Policy


@dataclass(frozen=True)
class MissCount:
    miss: Miss
    eyes: int
    old: int
    new: int
    shipped: int | None = None
    """The shipped model's count, where that is not the old model."""

    @property
    def rose(self) -> bool:
        return self.new > self.old or (self.shipped is not None and self.new > self.shipped)


@dataclass(frozen=True)
class Performance:
    """One model's figures on the held-out patients."""

    metrics: dict[str, Estimate]
    not_cleared: dict[Condition, Accuracy]
    healthy_cleared: int
    healthy_referred: int


@dataclass(frozen=True)
class SensitivityBound:
    """The sensitivity for referable retinopathy that thresholds hold, and the patients who show it."""

    sensitivity: float
    patients: int


@dataclass(frozen=True)
class TrainingNotes:
    """What a reader must know of the training in order to weigh the comparison."""

    guarantee: SensitivityBound | None = None
    rejected_tasks: tuple[str, ...] = ()
    """Heads that had enough labels, but that cross-validation did not support."""
    tuned_on_held_out: bool = False
    verification_bias: bool = False


@dataclass(frozen=True)
class Comparison:
    old: str
    """The name of the model and thresholds that the new model was compared with."""
    patients: int
    healthy_eyes: int
    verdict: Conclusion
    misses: list[MissCount]
    before: Performance
    after: Performance
    notes: TrainingNotes
    format: Literal[2] = 2

    @property
    def recommended(self) -> bool:
        return self.verdict is Conclusion.BETTER

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    def save(self, folder: Path) -> None:
        write_atomically(folder / COMPARISON, _JSON.dump_json(self, indent=2))


@dataclass(frozen=True)
class LegacyComparison:
    """A comparison in format 1, which holds finished text and counted only cleared eyes as misses."""

    old: str
    patients: int
    rows: list[tuple[str, str, str]]
    verdict: Conclusion
    words: str
    thresholds: str = ""

    @property
    def recommended(self) -> bool:
        return False

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES


_JSON: TypeAdapter[Comparison | LegacyComparison] = TypeAdapter(Comparison | LegacyComparison)


def saved_comparison(folder: Path) -> Comparison | LegacyComparison:
    try:
        return _JSON.validate_json((folder / COMPARISON).read_bytes())
    except OSError, ValidationError:
        raise ModelError(
            f"{folder / COMPARISON}: it is missing or damaged; restore it from a backup, or retrain"
        ) from None


def compare(
    old_name: str,
    old: Scored,
    new: Scored,
    task: str,
    notes: TrainingNotes = TrainingNotes(),
    shipped: Scored | None = None,
) -> Comparison:
    """Compare models' scores of the same rows. Fit is judged on `task`, and misses on every condition.

    Misses are also compared with the shipped model's, so that they cannot creep up over several retrainings.
    """
    old_misses, shipped_misses = count_misses(*old), count_misses(*shipped) if shipped else {}
    misses = [
        MissCount(miss, int(miss.eyes(new.table).sum()), old_misses[miss], count, shipped_misses.get(miss))
        for miss, count in count_misses(*new).items()
    ]
    before, after = _performance(old, task), _performance(new, task)
    change = _change_in_log_loss(old, new, task) if can_compare(new.table, task) else Estimate()
    return Comparison(
        old=old_name,
        patients=new.table["patient"].nunique(),
        healthy_eyes=int(without_disease(new.table).sum()),
        verdict=_verdict(misses, change, before, after),
        misses=misses,
        before=before,
        after=after,
        notes=notes,
    )


def _performance(scored: Scored, task: str) -> Performance:
    predictions = LabelledPredictions.of_task(scored.table, task)
    populations = (Population(scored.table, condition) for condition in Condition)
    healthy = shortfalls(scored.table[without_disease(scored.table)], scored.policy)
    return Performance(
        metrics=bootstrap({name: predictions.metrics[name] for name in METRICS}, predictions.patients),
        not_cleared={
            population.condition: population.accuracy(population.outcomes(scored.policy) != CLEARED)
            for population in populations
            if population.positives
        },
        healthy_cleared=int(healthy[Shortfall.CLEARED].sum()),
        healthy_referred=int((~healthy[Shortfall.NOT_REFERRED]).sum()),
    )


def _change_in_log_loss(old: Scored, new: Scored, task: str) -> Estimate:
    """Estimate the new model's log loss less the old one's, by a paired bootstrap."""
    before, after = (LabelledPredictions.of_task(scored.table, task) for scored in (old, new))
    old_loss, new_loss = before.metrics["log_loss"], after.metrics["log_loss"]
    return bootstrap({"change": lambda weights: new_loss(weights) - old_loss(weights)}, after.patients)[
        "change"
    ]


def _verdict(
    misses: list[MissCount], change: Estimate, before: Performance, after: Performance
) -> Conclusion:
    old_auc, new_auc = before.metrics["auc"].value or 0, after.metrics["auc"].value or 0
    if any(count.rose for count in misses):
        return Conclusion.MISSES_MORE
    if change.low is None or change.high is None:
        return Conclusion.TOO_FEW
    # On labels that are mostly noise, the model that is less confident has the lower log loss.
    if max(old_auc, new_auc) < MIN_AUC:
        return Conclusion.DOUBTFUL_LABELS
    if change.low > 0 or new_auc < old_auc - MAX_AUC_LOSS:
        return Conclusion.WORSE
    if change.high >= 0:
        return Conclusion.UNCLEAR
    if after.healthy_cleared < MIN_STILL_CLEARED * before.healthy_cleared:
        return Conclusion.CLEARS_FEWER
    return Conclusion.BETTER
